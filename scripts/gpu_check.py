"""Compares a GPU's runs with the CPU's, times several launch shapes, and writes one JSON file."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from scripts.gpu_parts import BPART

PART = [sys.executable, "-P", "-m", "scripts.gpu_parts"]
MAPPINGS = ("thread", "warp")


def run_part(command: list[str], seconds: float) -> dict[str, Any]:
    """The items that a part finished within its time, and how it ended."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, process_group=0)
        try:
            ending = f"exit code {code}" if (code := process.wait(seconds)) else None
        except subprocess.TimeoutExpired:
            ending = "out of time"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # the sanitizer's child too
        log.seek(0)
        lines = log.read().splitlines()
    items, others = [], []
    for line in lines:
        if line.startswith('{"item"') and line.endswith("}"):
            items.append(json.loads(line))
        else:
            others.append(line)
    ok = ending is None and all(item["ok"] for item in items)
    return {"ok": ok, "items": items, "problem": ending, "log": others[-30:]}


def plan(arguments: argparse.Namespace) -> dict[str, list[str]]:
    runs = str(arguments.runs)
    parts = {"machine": [*PART, "machine"]}
    parts |= {f"digests, {mapping}": [*PART, "digests", mapping, runs] for mapping in MAPPINGS}
    for network in BPART, *arguments.networks:
        parts[f"speed, {network}"] = [*PART, "speed", network, runs, str(arguments.seconds)]
    if sanitizer := not arguments.no_sanitizer and shutil.which("compute-sanitizer"):
        for tool, mapping in ("memcheck", "thread"), ("memcheck", "warp"), ("racecheck", "warp"):
            command = [sanitizer, "--tool", tool, "--error-exitcode", "9"]
            parts[f"{tool}, {mapping}"] = [*command, *PART, "digests", mapping, "40", "mixed"]
    return parts


def describe(item: dict[str, Any]) -> str:
    if "flips_per_second" in item:
        rates = f"{item['flips_per_second']:,.0f} flips/s, {item['runs_per_second']:,.0f} runs/s"
        return rates + ", but its runs DIFFER" * (not item["ok"])
    detail = item.get("error") or item.get("gpu_problem") or item.get("skipped")
    return str(detail or ("ok" if item["ok"] else "DIFFERS"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("networks", nargs="*", help="networks to time besides BPART")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--time-limit", type=float, default=460, help="seconds, in all")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each timing")
    parser.add_argument("--runs", type=int, default=2000, help="of each comparison")
    parser.add_argument("--no-sanitizer", action="store_true", help="skip compute-sanitizer")
    parser.add_argument("--compile-only", action="store_true", help="needs no GPU")
    arguments = parser.parse_args()

    deadline, parts = time.monotonic() + arguments.time_limit, plan(arguments)
    report: dict[str, Any] = {"format": 1, "ok": False, "parts": {}}
    for position, (name, command) in enumerate(parts.items()):
        # Most parts end early, so each may take up to twice its share of what is left.
        share = min(1, 2 / (len(parts) - position))
        part = run_part(command, max(0, deadline - time.monotonic()) * share)
        report["parts"][name] = part
        arguments.out.write_text(json.dumps(report, indent=1) + "\n")
        print(f"{name}: {'ok' if part['ok'] else part['problem'] or 'FAILED'}", flush=True)
        for item in part["items"]:
            print(f"  {item['item']}: {describe(item)}", flush=True)
        if name == "machine" and part["items"] and part["items"][0].get("gpus") == []:
            break
    report["ok"] = all(part["ok"] for part in report["parts"].values())
    arguments.out.write_text(json.dumps(report, indent=1) + "\n")
    print(f"Wrote {arguments.out}.")
    return 0 if report["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
