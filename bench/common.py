"""What the benchmarks share: the paper's settings, interleaved timing, and toulbar2."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import sgs_jit
from sgs_jit.formats.load import load_network

# Table 5 of Mengshoel, Roth and Wilkins.
TABLE_5 = {
    "water": {"init": "FS", "search": "AG=0.9,AN=0.1", "max_flips": 10},
    "munin1": {"init": "FS", "search": "AG=0.45,AN=0.45,MG=0.05,MN=0.05", "max_flips": 30},
    "munin2": {"init": "FS", "search": "AG=0.5,AN=0.5", "max_flips": 70},
    "mildew": {"init": "FDP", "search": "AG=0.096,AN=0.064,MG=0.504,MN=0.336", "max_flips": 200},
}


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("networks", type=Path, help="a folder with water.bif.gz and the others")
    parser.add_argument("--rounds", type=int, default=7, help="timings of each side, in turn")
    return parser


def print_machine() -> None:
    facts = sgs_jit.info()
    print(f"{facts['processor']}, {facts['threads']} cores, Numba {facts['numba']}\n")


def spread(values: list[float], form: str = ",.0f") -> str:
    """The median, and the range in brackets."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


class Toulbar2:
    """Solves one network again and again. It gets a MARKOV file, or it would renormalise."""

    def __init__(self, source: Path) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name, "network.uai")
        self.network = load_network(source)
        sgs_jit.generate(replace(self.network, directed=False), out=self._file)

    def solve(
        self, solves: int, timeout: float | None = None, **options: int
    ) -> tuple[float, float]:
        """The least seconds that solving alone takes, and the log probability of the answer."""
        script = Path(__file__).with_name("toulbar2_solve.py")
        command = [sys.executable, script, self._file, str(solves), json.dumps(options)]
        lines = subprocess.check_output(command, timeout=timeout).splitlines()
        seconds, explanation = min(json.loads(line) for line in lines if line.startswith(b"["))
        return seconds, self.network.utility(explanation)
