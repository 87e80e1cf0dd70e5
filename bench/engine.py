"""One SGS run against one toulbar2 solve, and two threads against one.

SGS is given the optimum as its target. toulbar2 is not, and also proves optimality.
"""

import statistics
from collections.abc import Callable

from common import TABLE_5, Toulbar2, argument_parser, print_machine, spread

import sgs_jit
from sgs_jit.model.network import Network

SECONDS = 0.7  # of each timing of SGS, about
TOULBAR2_MODES = ({}, {"vac": 1})


def timer(network: Network, name: str) -> tuple[float, Callable[[int], float]]:
    """The optimum, and a function from threads to seconds a run. Each thread gets the same work."""
    trial = sgs_jit.sample(network, **TABLE_5[name], threads=1, time_limit=SECONDS, backend="cpu")

    def seconds_per_run(threads: int) -> float:
        options = {"target": trial.target, "runs": trial.runs * threads, "threads": threads}
        result = sgs_jit.sample(network, **TABLE_5[name], **options, backend="cpu")
        return result.search_seconds / result.successes

    return trial.target, seconds_per_run


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    print_machine()
    print("| Network | µs a run | toulbar2, ms | Ratio | Two threads |\n|---|---|---|---|---|")
    for name in TABLE_5:
        peer = Toulbar2(arguments.networks / f"{name}.bif.gz")
        target, seconds_per_run = timer(peer.network, name)
        mode = min(TOULBAR2_MODES, key=lambda mode: min(peer.solve(**mode)[0] for _ in range(3)))
        theirs, one, two = [], [], []
        for _ in range(arguments.rounds):
            solves = [peer.solve(**mode) for _ in range(3)]
            assert all(abs(value - target) < 1e-4 for _, value in solves)
            theirs.append(min(seconds for seconds, _ in solves))
            one.append(seconds_per_run(1))
            two.append(seconds_per_run(2))
        ratios = [slow / fast for slow, fast in zip(theirs, one, strict=True)]
        gains = [slow / fast for slow, fast in zip(one, two, strict=True)]
        print(
            f"| {name.capitalize()} | {statistics.median(one) * 1e6:.1f} "
            f"| {statistics.median(theirs) * 1e3:.1f}{' (VAC)' * bool(mode)} "
            f"| {spread(ratios)} | {spread(gains, '.2f')} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
