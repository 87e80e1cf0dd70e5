"""The settings that `tune` finds against the paper's Table 5, timed in turn by `sample`."""

import statistics
import time

from common import TABLE_5, argument_parser, print_machine, spread

import sgs_jit

SECONDS = 0.7  # of each timing: long enough for the memo kernel to fill its cache


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLE_5, default=list(TABLE_5))
    parser.add_argument("--cost", choices=("seconds", "operations"), default="seconds")
    parser.add_argument("--initializers", help="race only these, as in UN,FS,FDP,BDP")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(rounds=9)
    arguments = parser.parse_args()
    unit, scale = ("µs", 1e6) if arguments.cost == "seconds" else ("operations", 1)
    print_machine()
    print(f"| Network | Tuning, s | Winner | Table 5, {unit} | Tuned | Ratio |")
    print("|---|---|---|---|---|---|")
    for name in arguments.only:
        began = time.perf_counter()
        network = sgs_jit.generate(arguments.networks / f"{name}.bif.gz")
        choices = {key: getattr(arguments, key) for key in ("cost", "initializers", "seed")}
        tuning = sgs_jit.tune(network, **choices, progress=False)
        took = time.perf_counter() - began
        alike = {"target": tuning.networks[0]["target"], "threads": 1, "backend": "cpu"}
        theirs, ours = [], []
        for turn in range(arguments.rounds):
            for settings, costs in (TABLE_5[name], theirs), (tuning.settings, ours):
                result = sgs_jit.sample(
                    network, **settings, **alike, time_limit=SECONDS, seed=1000 + turn
                )
                seconds = result.search_seconds / result.successes
                costs.append(scale * seconds if unit == "µs" else result.mean_operations)
        ratios = [tuned / paper for tuned, paper in zip(ours, theirs, strict=True)]
        print(
            f"| {name.capitalize()} | {took:.0f} "
            f"| {'{init}; {search}; {max_flips}'.format(**tuning.settings)} "
            f"| {statistics.median(theirs):,.1f} | {statistics.median(ours):,.1f} "
            f"| {spread(ratios, '.3f')} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
