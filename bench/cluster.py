"""One sample on a Dask cluster of two processes against the same on two threads.

Both sides are timed around the whole call, so the cluster pays for connecting, for sending the
network and for compiling it. The threads run half before and half after, which cancels a drift.
"""

import time

import dask
from common import TABLE_5, argument_parser, print_machine
from distributed import LocalCluster

import sgs_jit
from sgs_jit.formats.load import load_network

# As docs/cluster.md advises.
QUIET_DASK = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of the job, about")
    options = parser.parse_args()
    print_machine()
    dask.config.set(QUIET_DASK)
    network = load_network(options.networks / "munin1.bif.gz")
    settings = TABLE_5["munin1"] | {"backend": "cpu"}
    trial = sgs_jit.sample(network, **settings, threads=2, time_limit=1)
    half = int(trial.runs * options.seconds / trial.search_seconds / 2)

    def timed(runs: int, **where: object) -> tuple[float, str]:
        began = time.perf_counter()
        result = sgs_jit.sample(network, **settings, target=trial.target, runs=runs, **where)
        return time.perf_counter() - began, result.digest

    before, _ = timed(half, threads=2)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        remote, _ = timed(2 * half, scheduler=cluster.scheduler_address)
        same = timed(20_000, scheduler=cluster.scheduler_address)[1] == timed(20_000)[1]
    after, _ = timed(half, threads=2)
    print(
        f"{2 * half:,} runs: two threads {before:.1f} + {after:.1f} s, new cluster {remote:.1f} s"
    )
    print(f"The cluster reaches {(before + after) / remote:.1%} of the threads' throughput.")
    print(f"Digests of 20,000 runs are {'equal' if same else 'DIFFERENT'}.")


if __name__ == "__main__":
    main()
