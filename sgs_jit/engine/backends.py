"""Choosing and starting the workers of a job."""

from collections.abc import Sequence
from typing import NamedTuple

from sgs_jit.compile.tensors import Compiled
from sgs_jit.engine.cpu import CpuWorker
from sgs_jit.engine.plan import make_plan
from sgs_jit.engine.progress import Reporter
from sgs_jit.engine.shard import Worker
from sgs_jit.results.settings import Settings

BACKENDS = ("auto", "cpu")


class Backend(NamedTuple):
    name: str
    workers: Sequence[Worker]


def start_cpu(
    compiled: Compiled, settings: Settings, threads: int, reporter: Reporter, *, rows: bool = False
) -> Backend:
    plan = make_plan(compiled, settings)
    workers = [CpuWorker(compiled.tensors, plan, rows=rows) for _ in range(threads)]
    workers[0].prepare(reporter.compiling)
    return Backend("cpu", workers)


def start_backend(
    name: str,
    compiled: Compiled,
    settings: Settings,
    *,
    runs: int,
    seconds: float,
    threads: int,
    reporter: Reporter,
    rows: bool = False,
) -> Backend:
    """The workers for a job of at most this many runs and seconds. `rows` lists every run."""
    return start_cpu(compiled, settings, min(threads, runs), reporter, rows=rows)
