"""The CPU backend: a worker for each thread, which gives each shard to the fastest kernel."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from sgs_jit.compile.tensors import Compiled
from sgs_jit.engine.contest import Contest
from sgs_jit.engine.kernels import Kernel, general_kernel, heuristics_of, special_kernels
from sgs_jit.engine.shard import Best, Shard
from sgs_jit.results.histogram import from_tally
from sgs_kernels.cpu.chain import new_chain
from sgs_kernels.cpu.jit import prepare
from sgs_kernels.cpu.tally import new_tally
from sgs_kernels.layout import EXACT, ROW, Array, Plan, Tensors, new_stop_flag

# A memo takes milliseconds to set up, so a worker that was not prepared first searches this long.
MEMO_DELAY = 0.02


class CpuWorker:
    def __init__(
        self, tensors: Tensors, plan: Plan, *, rows: bool = False, special: Sequence[Kernel] = ()
    ) -> None:
        self.chain = new_chain(tensors)
        self._general = general_kernel(tensors)
        self.kernels = *special, self._general
        self._tally, self._rows = new_tally(len(tensors.graph.nodes)), rows
        self._memory: dict[Kernel, tuple[Any, ...]] = {}
        self._able: dict[bytes, list[Kernel]] = {}  # by a plan's portfolios
        self._portfolios, self._delay = b"", MEMO_DELAY
        self._contest = Contest(self.kernels[0], self._general)
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        """Makes later runs under another plan, in the same memory."""
        self._plan, portfolios = plan, plan.initializers.tobytes() + plan.operators.tobytes()
        if portfolios not in self._able:
            used = heuristics_of(plan)
            self._able[portfolios] = [each for each in self.kernels if used <= each.heuristics]
        if portfolios != self._portfolios:
            self._contest.reopen()
        self._portfolios = portfolios

    def _arguments(self, kernel: Kernel) -> tuple[Any, ...]:
        if kernel not in self._memory:
            self._memory[kernel] = kernel.memory(self.chain)
        return *kernel.network(), self._plan, *self._memory[kernel], self._tally

    def prepare(self, announce: Callable[[], None]) -> None:
        """Loads the kernels, or calls `announce` and compiles them."""
        shard = new_stop_flag(), 0, 0, np.zeros(0, ROW)
        for kernel in self.kernels:
            prepare(kernel.entry, (*self._arguments(kernel), *shard), announce)
        self._delay = 0.0

    def run_on(self, kernel: Kernel, first: int, count: int, stop: Array) -> Shard:
        tally, rows = self._tally, np.zeros(count * self._rows, ROW)
        started = kernel.entry(*self._arguments(kernel), stop, first, count, rows)
        zeros, total, run, _, last_bin = tally.summary.item()
        histograms = from_tally(tally.counts[:, : last_bin + 1], tally.sums)
        tally.counts[:, : last_bin + 1] = tally.sums[:, EXACT + 1 : last_bin + 1] = 0
        best = Best(zeros, -total, run, tuple(tally.best.tolist())) if started else None
        return Shard(first, first + started, histograms, best, (rows[:started],) * self._rows)

    def run(self, first: int, count: int, stop: Array) -> Shard:
        kernel = next(each for each in self._able[self._portfolios] if count >= each.least_runs)
        if kernel.name != "memo":
            return self.run_on(kernel, first, count, stop)
        if self._delay <= 0:
            return self._contest.run(partial(self.run_on, stop=stop), first, count)
        began = perf_counter()
        shard = self.run_on(self._general, first, count, stop)
        self._delay -= perf_counter() - began
        return shard


def worker_maker(
    compiled: Compiled, *, rows: bool = False, runs: float = math.inf
) -> Callable[[Plan], CpuWorker]:
    """Makes workers with the fastest kernels for so many runs on this network."""
    return partial(CpuWorker, compiled.tensors, rows=rows, special=special_kernels(compiled, runs))


def new_workers(
    compiled: Compiled, plan: Plan, count: int, *, rows: bool = False, runs: float = math.inf
) -> list[CpuWorker]:
    make = worker_maker(compiled, rows=rows, runs=runs)
    return [make(plan) for _ in range(count)]
