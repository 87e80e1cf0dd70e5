"""Flips a second on 3-SAT against UBCSAT, and the time of a flip as formulas grow. One core."""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import print_machine, spread

import sgs_jit

SEARCH = {"init": "UN", "search": "AG=0.7,NU=0.3", "utility": "additive", "threads": 1}


def our_rate(network, max_flips, runs):
    """One try a run, to the utility of a satisfying assignment."""
    clauses = len(network.evidence)
    target = clauses + (len(network.names) - clauses) / 2
    budget = {"max_flips": max_flips, "max_tries": 1, "runs": runs}
    result = sgs_jit.sample(network, **SEARCH, **budget, target=target, backend="cpu")
    return result.total_flips / result.search_seconds


def their_rate(ubcsat, algorithm, file, max_flips, runs):
    """With no timeout, which reads the clock at each step, and no report for each run."""
    options = ["-alg", algorithm, "-i", file, "-cutoff", max_flips, "-runs", runs, "-seed", 1]
    output = subprocess.check_output([ubcsat, *map(str, options), "-r", "out", "null"], text=True)
    return float(re.search(r"FlipsPerSecond = (\d+)", output)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ubcsat", help="the path of UBCSAT's binary")
    parser.add_argument("uf250", type=Path, help="a formula of SATLIB's uf250")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    rounds = range(arguments.rounds)
    print_machine()
    print("| Formula | Million flips/s | UBCSAT | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for label, source, algorithm, max_flips, ours, theirs in (
            ("V=30, C=102", "bpart:v=30,c=102,seed=1", "gsat", 300, 200_000, 30_000),
            ("uf250", arguments.uf250, "gwsat", 100_000, 20, 150),
        ):
            file = Path(folder, f"{algorithm}.cnf")
            network = sgs_jit.generate(source, out=file)
            pairs = [
                (
                    our_rate(network, max_flips, ours),
                    their_rate(arguments.ubcsat, algorithm, file, max_flips, theirs),
                )
                for _ in rounds
            ]
            fast, slow = (statistics.median(side) / 1e6 for side in zip(*pairs, strict=True))
            ratios = spread([a / b for a, b in pairs], ".1f")
            print(f"| {label} | {fast:.1f} | {slow:.1f} ({algorithm.upper()}) | {ratios} |")
    small, large = (sgs_jit.load(f"bpart:v={v},c={4 * v},satisfiable=false") for v in (500, 5000))
    growth = [our_rate(small, 100_000, 8) / our_rate(large, 100_000, 8) for _ in rounds]
    print(f"\nTime of a flip at V=5,000 over that at V=500: {spread(growth, '.2f')}")


if __name__ == "__main__":
    main()
