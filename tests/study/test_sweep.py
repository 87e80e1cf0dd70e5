import csv
import errno
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import pytest

import sgs_jit
from sgs_jit import InputError
from sgs_jit.engine import pools
from sgs_jit.results import parquet
from sgs_jit.study import cells as study_cells
from sgs_jit.study import stopping
from sgs_jit.study.folder import StudyFolder, load_cells, span

FORMULA = "bpart:v=12,c=40,seed=1"
STUDY = {
    "networks": ["example:asia", FORMULA],
    "runs": 600,
    "seed": 3,
    "settings": {"max_flips": 20, "additive": 0.5},
    "grid": {"noise": [0.1, 0.5]},
}
STORED = Path(__file__).with_name("stored-v1")


def sweep(out, study=STUDY, changes=(), **options):
    return sgs_jit.sweep(study | dict(changes), out=out, progress=False, **options)


def digests(result):
    return [cell.digest for cell in result.cells]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def tiny_tasks(monkeypatch):
    """Many shards a cell, each of them stored."""
    monkeypatch.setattr(pools.LocalPool, "task_seconds", 0.001)
    monkeypatch.setattr(study_cells, "UNSTORED_SECONDS", 0)


def test_a_cell_is_the_sample_of_its_settings(unbroken):
    assert [(cell.network, cell.grid["noise"]) for cell in unbroken.cells] == [
        (network, noise) for network in STUDY["networks"] for noise in (0.1, 0.5)
    ]
    for cell in unbroken.cells:
        alone = sgs_jit.sample(cell.network, runs=600, seed=3, **STUDY["settings"], **cell.grid)
        ours, theirs = cell.to_dict(), alone.to_dict()
        assert ours.pop("settings") == theirs.pop("settings") | cell.grid
        for name in theirs.keys() - {"search_seconds", "threads"}:
            assert ours[name] == theirs[name], name
    json.dumps(unbroken.to_dict(), allow_nan=False)


def test_analyze_and_load_cells_open_what_is_stored(unbroken):
    stored = load_cells(unbroken.folder)
    assert [cell.record.digest for cell in stored] == digests(unbroken)
    assert sgs_jit.analyze(unbroken.cells[1].folder).runs == 600
    with (unbroken.folder / "cells.csv").open() as file:
        assert [row["digest"] for row in csv.DictReader(file)] == digests(unbroken)


def test_shard_sizes_and_threads_change_nothing(unbroken, tmp_path, tiny_tasks):
    assert digests(sweep(tmp_path, threads=3)) == digests(unbroken)
    assert len(os.listdir(tmp_path / "cells")) == 4


def test_growing_adds_only_what_is_missing(unbroken, tmp_path):
    assert sweep(tmp_path, changes={"runs": 250, "grid": {"noise": [0.5]}}).runs_reused == 0
    grown = sweep(tmp_path)
    assert (grown.runs_reused, digests(grown)) == (500, digests(unbroken))
    again = sweep(tmp_path)
    assert (again.runs_reused, again.search_seconds) == (2400, 0)


def test_another_study_in_the_folder_reuses_nothing_and_destroys_nothing(tmp_path):
    first = sweep(tmp_path)
    fewer = sweep(tmp_path, changes={"runs": 100})
    assert digests(fewer) == digests(sweep(tmp_path / "fresh", changes={"runs": 100}))
    assert sweep(tmp_path, changes={"seed": 4}).runs_reused == 0
    again = sweep(tmp_path)
    assert (again.runs_reused, digests(again)) == (2400, digests(first))


def test_an_edited_network_is_run_again(tmp_path):
    study = {"networks": [str(tmp_path / "net.bif")], "runs": 50}
    for seed in 1, 2:
        sgs_jit.generate(f"random:n=6,seed={seed}", out=tmp_path / "net.bif", overwrite=True)
        assert sweep(tmp_path / "out", study).runs_reused == 0


def test_precision_stops_at_the_first_rung_that_meets_it(tmp_path, tiny_tasks):
    study = {"networks": [FORMULA], "precision": 0.08}
    (cell,) = sweep(tmp_path / "a", study, threads=2).cells

    def precision(runs):
        plain = sgs_jit.sample(FORMULA, runs=runs)
        return 1.96 * plain.mean_flips_se / plain.mean_flips

    rungs = (runs for runs in stopping.ladder(10**5) if runs >= 128)
    assert (cell.status, cell.runs) == ("done", next(n for n in rungs if precision(n) <= 0.08))
    assert cell.digest == sgs_jit.sample(FORMULA, runs=cell.runs).digest

    # The answer is the same whatever the folder held before.
    for name, before in ("loose", {"precision": 0.15}), ("tight", {"precision": 0.03}):
        earlier = sweep(tmp_path / name, study, before)
        after = sweep(tmp_path / name, study)
        assert digests(after) == [cell.digest]
        assert after.runs_reused == (earlier.cells[0].runs if name == "loose" else 0)
    (capped,) = sweep(tmp_path / "capped", study, {"runs": 150}).cells
    assert (capped.status, capped.runs) == ("imprecise", 150)


def test_a_hopeless_cell_is_censored_and_the_others_finish(tmp_path, monkeypatch):
    study = {"networks": ["example:asia"], "runs": 3000, "settings": {"max_run_flips": 200}}
    study["grid"] = {"target": [0.0, -2.0]}
    hopeless, easy = sweep(tmp_path / "a", study, {"cell_budget": 20_000}).cells
    assert (hopeless.status, hopeless.runs, hopeless.successes) == ("censored", 128, 0)
    assert hopeless.to_dict()["mean_flips"] is None
    assert easy.successes > 128

    monkeypatch.setattr(stopping, "HOPELESS_OPERATIONS", 2_000)
    hopeless, easy = sweep(tmp_path / "b", study).cells
    assert (hopeless.status, hopeless.runs) == ("censored", 12)
    assert (easy.status, easy.runs) == ("done", 3000)
    lifted = sweep(tmp_path / "b", study, {"cell_budget": "inf"})
    assert (lifted.cells[0].runs, lifted.runs_reused) == (3000, 3012)
    assert load_cells(tmp_path / "b")[0].record.runs == 3000


@pytest.mark.parametrize("writes", [0, 1, 3])
def test_a_full_disk_loses_nothing_that_was_stored(
    unbroken, tmp_path, monkeypatch, tiny_tasks, writes
):
    write, written = parquet.write_histograms, []

    def limited(histograms, path):
        if len(written) == writes:
            path.write_bytes(b"PAR1")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written.append(write(histograms, path))

    with monkeypatch.context() as patch:
        patch.setattr(parquet, "write_histograms", limited)
        with pytest.raises(InputError, match=r"No space left.*same command continues"):
            sweep(tmp_path)
    resumed = sweep(tmp_path)
    assert digests(resumed) == digests(unbroken)
    assert bool(resumed.runs_reused) == bool(writes)


def test_every_state_that_a_kill_could_leave_resumes(unbroken, tmp_path, monkeypatch, tiny_tasks):
    """The folder changes only by renames, so copies from around each are all the states."""
    rename, states = Path.rename, []

    def copy():
        states.append(shutil.copytree(tmp_path / "live", tmp_path / str(len(states))))

    def copying(source, target):
        copy()
        rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copying)
        sweep(tmp_path / "live", threads=2)
    reused = []
    for state in states[:: 1 + len(states) // 8]:
        resumed = sweep(state)
        assert digests(resumed) == digests(unbroken)
        reused.append(resumed.runs_reused)
    assert reused == sorted(reused)
    assert reused[-1] > 1200


def test_two_sweeps_share_a_folder(unbroken, tmp_path, tiny_tasks):
    results = []
    threads = [threading.Thread(target=lambda: results.append(sweep(tmp_path))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [digests(result) for result in results] == [digests(unbroken)] * 2
    assert sweep(tmp_path).runs_reused == 2400


def test_a_damaged_range_is_set_aside_and_made_again(unbroken, tmp_path, capsys):
    cell = sweep(tmp_path).cells[0]
    (cell.folder / "histograms.parquet").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        load_cells(tmp_path)
    resumed = sgs_jit.sweep(STUDY, out=tmp_path)
    assert (resumed.runs_reused, digests(resumed)) == (1800, digests(unbroken))
    assert "set aside" in capsys.readouterr().err


def test_ctrl_c_and_the_time_limit_keep_whole_runs_only(tmp_path, monkeypatch, tiny_tasks):
    study, save = {"networks": [FORMULA], "runs": 10**9}, StudyFolder.save

    def pressing(self, key, record):
        save(self, key, record)
        if not record.first_run:
            monkeypatch.setattr(StudyFolder, "save", save)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(StudyFolder, "save", pressing)
    with pytest.raises(sgs_jit.Interrupted) as caught:
        sweep(tmp_path, study)
    later = sweep(tmp_path, study, time_limit=0.05)
    assert (later.stopped_by, later.complete) == ("time_limit", False)
    assert later.runs_reused >= caught.value.result.cells[0].runs > 0
    (cell,) = later.cells
    assert cell.digest == sgs_jit.sample(FORMULA, runs=cell.runs).digest


def test_shards_merge_into_the_whole(unbroken, tmp_path):
    folders = [tmp_path / str(number) for number in (1, 2, 3)]
    shards = [sweep(folder, shard=f"{folder.name}/3") for folder in folders]
    assert [len(shard.cells) for shard in shards] == [2, 1, 1]
    assert digests(sweep(tmp_path / "0", shard="0/3")) == digests(shards[2])
    part = sgs_jit.merge(folders[:2], out=tmp_path / "all")
    assert [cell.status for cell in part.cells].count("unfinished") == 1
    json.dumps(part.to_dict(), allow_nan=False)
    assert digests(sgs_jit.merge(folders, out=tmp_path / "all")) == digests(unbroken)
    assert sweep(tmp_path / "all").runs_reused == 2400

    grown = {"grid": {"noise": [0.05, 0.1, 0.5]}}  # the old cells stay in their shards
    assert sum(sweep(f, changes=grown, shard=f"{f.name}/3").runs_reused for f in folders) == 2400
    assert sgs_jit.merge(folders, out=tmp_path / "grown").complete


@pytest.mark.parametrize(
    ("changes", "shard", "message"),
    [
        ({}, "1/2", "duplicate results.*both hold"),
        ({}, "3/3", "duplicate results.*both hold"),
        ({"seed": 4}, "2/2", "mismatched results.*settings or seeds"),
        ({"runs": 50}, "2/2", "mismatched results.*runs 600 and 50"),
    ],
)
def test_merge_refuses_and_writes_nothing(tmp_path, changes, shard, message):
    sweep(tmp_path / "a", shard="1/2")
    sweep(tmp_path / "b", changes=changes, shard=shard)
    with pytest.raises(InputError, match=message):
        sgs_jit.merge([tmp_path / "a", tmp_path / "b"], out=tmp_path / "all")
    with pytest.raises(InputError, match="named twice"):
        sgs_jit.merge([tmp_path / "a", tmp_path / "b/../a"], out=tmp_path / "all")
    assert not (tmp_path / "all").exists()


@pytest.mark.parametrize(
    ("key", "message"),
    [("arithmetic_version", "arithmetic version"), ("format_version", "Upgrade")],
)
def test_other_versions_are_refused(unbroken, tmp_path, key, message):
    index = json.loads((unbroken.folder / "study.json").read_text())
    (tmp_path / "study.json").write_text(json.dumps(index | {key: 99}))
    with pytest.raises(InputError, match=message):
        sweep(tmp_path)
    with pytest.raises(InputError, match=message):
        sgs_jit.merge([unbroken.folder, tmp_path], out=tmp_path / "all")


def test_a_study_in_format_1_still_opens_and_grows(tmp_path):
    (cell,) = load_cells(STORED)
    assert (cell.network, cell.grid, span(cell.record)) == ("example:asia", {"seed": 1}, range(40))
    shutil.copytree(STORED, tmp_path / "old")
    study = {"networks": ["example:asia"], "runs": 60, "grid": {"seed": [1]}}
    grown = sweep(tmp_path / "old", study)
    assert (grown.runs_reused, digests(grown)) == (40, digests(sweep(tmp_path / "new", study)))


def test_the_report_has_curves_and_a_heat_map_and_keeps_names_as_text(tmp_path):
    study = {
        "networks": [{"network": "example:asia", "name": "=<script>$_^$"}],
        "runs": 400,
        "settings": {"noise": 0.3, "max_run_flips": 60},
        "grid": {"additive": [0, 0.25, 0.5, 0.75, 1], "target": [-1.3, 0.0]},
    }
    page = tmp_path / "out/report.html"
    sweep(tmp_path / "out", study, report=page)
    text = page.read_text()
    assert text.count("<img") == 2
    assert "curves are fitted" in text
    assert "5 cells censored" in text
    assert "<script" not in text
    assert "\n'=<script>" in (tmp_path / "out/cells.csv").read_text()

    sweep(tmp_path / "out", {"networks": ["bpart:v=8,c=20,seed=1..2"], "runs": 9}, report=page)
    assert "mean of 2 networks" in page.read_text()
    page.write_text("my own page")
    with pytest.raises(InputError, match="the file exists"):
        sweep(tmp_path / "out", study, report=page)
