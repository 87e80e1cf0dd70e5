"""Figure 11's grid as one sweep, and thousands of small cells against one large one."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from common import argument_parser, print_machine, spread

import sgs_jit

# Section 6.2.3 of Mengshoel, Roth and Wilkins: each network's initializer and MAX-FLIPS.
NETWORKS = {
    "water": ("FS", 10),
    "munin1": ("FS", 30),
    "munin2": ("FS", 100),
    "mildew": ("FDP", 200),
}
GRID = {"noise": [0.1, 0.3, 0.5, 0.7, 0.9], "additive": [step / 10 for step in range(11)]}
FORMULA = "bpart:v=30,c=102,seed=1"
SMALL_RUNS = 1000, 3000, 10_000  # in a cell


def timed_sweep(study: dict, out: str, threads: int) -> tuple[object, float, float]:
    """The result, and the wall and processor seconds of all of it, from reading to storing."""
    began, used = time.perf_counter(), time.process_time()
    result = sgs_jit.sweep(study, out=out, backend="cpu", threads=threads, progress=False)
    return result, time.perf_counter() - began, time.process_time() - used


def figure_11(folder: Path, runs: int, threads: int, save: Path | None) -> None:
    networks = [
        {"network": folder / f"{name}.bif.gz", "name": name, "init": init, "max_flips": max_flips}
        for name, (init, max_flips) in NETWORKS.items()
    ]
    study = {"networks": networks, "runs": runs, "seed": 1, "grid": GRID}
    study["settings"] = {"max_run_flips": 10_000}
    with tempfile.TemporaryDirectory() as out:
        result, wall, processor = timed_sweep(study, out, threads)
    for name in NETWORKS:
        cells = [cell for cell in result.cells if cell.network == name]
        print(
            f"{name:8}{sum(cell.total_flips for cell in cells):>14,} flips"
            f"{sum(cell.runs - cell.successes for cell in cells):>8,} censored"
            f"{sum(cell.search_seconds for cell in cells):>8.1f} thread seconds"
        )
    print(f"Figure 11, {len(result.cells)} cells of {runs:,} runs: {wall:.1f} s", end=" ")
    print(f"({processor:.1f} processor seconds)")
    if save:
        save.write_text(json.dumps(result.to_dict()))


def small_round(cells: int, runs: int, threads: int) -> tuple[float, ...]:
    """The cells differ in their seed alone, so that one sample does the same work."""
    study = {"networks": [FORMULA], "runs": runs, "grid": {"seed": list(range(cells))}}
    whole = sgs_jit.sample(
        FORMULA, runs=cells * runs, backend="cpu", threads=threads, progress=False
    )
    with tempfile.TemporaryDirectory() as out:
        result, wall, processor = timed_sweep(study, out, threads)
        resumed = timed_sweep(study, out, threads)[1]
        files = len(list(Path(out).rglob("*.*")))
    flips = sum(cell.total_flips for cell in result.cells)
    ideal = whole.search_seconds * flips / whole.total_flips
    each = 1000 * ideal * threads / cells
    return each, wall, processor / wall, ideal / result.search_seconds, ideal / wall, resumed, files


def small_cells(cells: int, threads: int, rounds: int) -> None:
    print(f"\n{cells:,} cells on {FORMULA}, {threads} threads, medians of {rounds} rounds.")
    print("Shares are of the throughput of one sample's search.\n")
    print(
        "| Runs a cell | Search a cell, ms | Sweep, s | Cores busy | Share while searching |",
        end="",
    )
    print(" Share in all | Resuming, s | Files |\n" + "|--:" * 8 + "|")
    for runs in SMALL_RUNS:
        columns = list(
            zip(*(small_round(cells, runs, threads) for _ in range(rounds)), strict=True)
        )
        each, wall, busy, searching, _, resumed, files = map(statistics.median, columns)
        print(
            f"| {runs:,} | {each:.1f} | {wall:.1f} | {busy:.2f} | {searching:.0%} |"
            f" {spread(columns[4], '.0%')} | {resumed:.1f} | {files:.0f} |",
            flush=True,
        )


def family(networks: int, threads: int) -> None:
    study = {"networks": [f"bpart:v=30,c=102,seed={{1..{networks}}}"], "runs": 1}
    with tempfile.TemporaryDirectory() as out:
        wall = timed_sweep(study, out, threads)[1]
    print(f"\nEach further network of this size adds {1000 * wall / networks:.0f} ms.")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=("figure-11", "small-cells"))
    parser.add_argument("--runs", type=int, default=1000, help="in each of Figure 11's cells")
    parser.add_argument("--cells", type=int, default=2000, help="small ones")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--json", type=Path, help="keep Figure 11's cells in this file")
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as out:  # loads the libraries and the kernels
        timed_sweep({"networks": [FORMULA], "runs": 100}, out, 1)
    if options.only != "small-cells":
        figure_11(options.networks, options.runs, options.threads, options.json)
    if options.only != "figure-11":
        small_cells(options.cells, options.threads, options.rounds)
        family(100, options.threads)


if __name__ == "__main__":
    main()
