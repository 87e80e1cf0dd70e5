import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import gpu_parts
from scripts.gpu_check import run_part

SCRIPT = Path(__file__).parents[2] / "scripts" / "gpu-check"


def items_of(capsys, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["part", *arguments])
    gpu_parts.main()
    return {
        item.pop("item"): item for item in map(json.loads, capsys.readouterr().out.splitlines())
    }


@pytest.mark.emulated
def test_digests_cover_every_heuristic(emulator, capsys, monkeypatch):
    items = items_of(capsys, monkeypatch, "digests", "thread", "40")
    assert items.keys() >= gpu_parts.cuda.HEURISTICS
    assert len({items[name]["cpu"] for name in gpu_parts.OPERATORS}) == 6
    assert all(item["ok"] and item["cpu"] == item["gpu"] for item in items.values()), items


@pytest.mark.emulated
def test_one_failing_shape_does_not_hide_the_others(emulator, capsys, monkeypatch):
    tunings = {"broken": gpu_parts.Tuning(warps=32), "fine": gpu_parts.Tuning()}
    monkeypatch.setattr(gpu_parts, "TUNINGS", tunings)
    items = items_of(capsys, monkeypatch, "speed", "example:asia", "5", "0.2")
    assert [item["ok"] for item in items.values()] == [True, False, True]
    assert items["fine"]["flips_per_second"] > 0


def test_a_part_that_hangs_keeps_what_it_had_found():
    hanging = """import time; print('{"item": "a", "ok": true}', flush=True); time.sleep(600)"""
    part = run_part([sys.executable, "-S", "-c", hanging], 2)
    assert (part["ok"], part["problem"], len(part["items"])) == (False, "out of time", 1)


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
def test_without_a_gpu_the_file_says_what_is_missing(tmp_path):
    environment = os.environ | {"PYTHON": sys.executable, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([SCRIPT], cwd=tmp_path, env=environment, capture_output=True)
    report = json.loads((tmp_path / "gpu-check.json").read_text())
    assert (result.returncode, report["ok"]) == (1, False)
    assert report["parts"]["machine"]["items"][0]["gpu_problem"]
