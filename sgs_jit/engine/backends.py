"""Choosing and starting the workers of a job."""

from collections.abc import Sequence
from typing import NamedTuple

from sgs_jit.compile.tensors import Compiled
from sgs_jit.engine.cpu import CpuWorker
from sgs_jit.engine.plan import make_plan
from sgs_jit.engine.progress import Reporter
from sgs_jit.engine.shard import Worker
from sgs_jit.results.settings import Settings


class Backend(NamedTuple):
    name: str
    workers: Sequence[Worker]


def start_cpu(compiled: Compiled, settings: Settings, threads: int, reporter: Reporter) -> Backend:
    plan = make_plan(compiled, settings)
    workers = [CpuWorker(compiled.tensors, plan) for _ in range(threads)]
    workers[0].prepare(reporter.compiling)
    return Backend("cpu", workers)
