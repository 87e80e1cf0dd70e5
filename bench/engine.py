"""One SGS run against one toulbar2 solve, and two threads against one.

SGS is given the optimum as its target. toulbar2 is not, and also proves optimality.
"""

import statistics

from common import TABLE_5, Toulbar2, argument_parser, print_machine, spread

import sgs_jit
from sgs_jit.model.network import Network

SECONDS = 0.5  # of each timing of SGS
TOULBAR2_MODES = ({}, {"vac": 1})


def seconds_per_run(network: Network, name: str, target: float, threads: int) -> float:
    result = sgs_jit.sample(
        network, **TABLE_5[name], target=target, threads=threads, time_limit=SECONDS, backend="cpu"
    )
    return result.search_seconds / result.successes


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    print_machine()
    print("| Network | µs a run | toulbar2, ms | Ratio | Two threads |\n|---|---|---|---|---|")
    for name in TABLE_5:
        peer = Toulbar2(arguments.networks / f"{name}.bif.gz")
        target = sgs_jit.sample(peer.network, runs=1).target
        mode = min(TOULBAR2_MODES, key=lambda mode: min(peer.solve(**mode)[0] for _ in range(3)))
        theirs, one, two = [], [], []
        for _ in range(arguments.rounds):
            solves = [peer.solve(**mode) for _ in range(3)]
            assert all(abs(value - target) < 1e-4 for _, value in solves)
            theirs.append(min(seconds for seconds, _ in solves))
            one.append(seconds_per_run(peer.network, name, target, 1))
            two.append(seconds_per_run(peer.network, name, target, 2))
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
