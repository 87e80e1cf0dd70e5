"""Figure 11's grid as one sweep, and thousands of small cells against one large one."""

import json
import tempfile
import time
from pathlib import Path

from common import argument_parser, print_machine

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


def timed_sweep(study: dict, **options: object) -> tuple[object, float, float]:
    """The result, and the wall and processor seconds of all of it, from reading to storing."""
    with tempfile.TemporaryDirectory() as out:
        began, used = time.perf_counter(), time.process_time()
        result = sgs_jit.sweep(study, out=out, backend="cpu", threads=2, **options)
        return result, time.perf_counter() - began, time.process_time() - used


def figure_11(folder: Path, runs: int, save: Path | None) -> None:
    networks = [
        {"network": folder / f"{name}.bif.gz", "name": name, "init": init, "max_flips": max_flips}
        for name, (init, max_flips) in NETWORKS.items()
    ]
    study = {"networks": networks, "runs": runs, "seed": 1, "grid": GRID}
    result, wall, processor = timed_sweep(study | {"settings": {"max_run_flips": 10_000}})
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


def small_cells(cells: int, runs: int) -> None:
    study = {"networks": [FORMULA], "runs": runs, "grid": {"seed": list(range(cells))}}
    result, wall, processor = timed_sweep(study)
    whole = sgs_jit.sample(FORMULA, runs=cells * runs, backend="cpu", threads=2)
    rates = sum(cell.total_flips for cell in result.cells) / wall
    rates /= whole.total_flips / whole.search_seconds
    print(
        f"{cells:,} cells of {runs:,} runs: {wall:.1f} s, {processor / wall:.2f} cores busy, "
        f"{rates:.0%} of the throughput of one sample of as many runs"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=("figure-11", "small-cells"))
    parser.add_argument("--runs", type=int, default=1000, help="in each cell")
    parser.add_argument("--cells", type=int, default=2000, help="small ones")
    parser.add_argument("--json", type=Path, help="keep Figure 11's cells in this file")
    options = parser.parse_args()
    print_machine()
    sgs_jit.sample(FORMULA, runs=1)  # compiles the kernels, if need be
    if options.only != "small-cells":
        figure_11(options.networks, options.runs, options.json)
    if options.only != "figure-11":
        small_cells(options.cells, options.runs)


if __name__ == "__main__":
    main()
