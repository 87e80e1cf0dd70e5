"""The CPU backend: one chain for each thread."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sgs_jit.compile.formula import as_formula
from sgs_jit.compile.tensors import Compiled
from sgs_jit.engine.shard import Best, Shard, new_stop_flag
from sgs_jit.results.histogram import from_tally
from sgs_kernels.cpu.chain import new_chain
from sgs_kernels.cpu.jit import prepare
from sgs_kernels.cpu.lanes import search as lanes
from sgs_kernels.cpu.lanes.layout import WIDTH, Formula
from sgs_kernels.cpu.search import run_shard
from sgs_kernels.cpu.tally import Tally, new_tally
from sgs_kernels.layout import EXACT, ROW, Array, Plan, Tensors

# Lanes idle while a shard's last runs end, which wastes about four runs for each lane.
LEAST_LANES_RUNS = 2 * WIDTH


class CpuWorker:
    def __init__(self, tensors: Tensors, plan: Plan, *, rows: bool = False) -> None:
        self.chain = new_chain(tensors)
        self._tally = new_tally(len(tensors.graph.nodes))
        self._arguments = tensors, plan, self.chain, self._tally
        self._rows = rows

    def follow(self, plan: Plan) -> None:
        """Makes later runs under another plan, in the same memory."""
        self._arguments = self._arguments[0], plan, *self._arguments[2:]

    def prepare(self, announce: Callable[[], None]) -> None:
        """Loads the kernel, or calls `announce` and compiles it."""
        prepare(run_shard, (*self._arguments, new_stop_flag(), 0, 0, np.zeros(0, ROW)), announce)

    def _search(self, stop: Array, first: int, count: int, rows: Array) -> int:
        return run_shard(*self._arguments, stop, first, count, rows)

    def run(self, first: int, count: int, stop: Array) -> Shard:
        tally, rows = self._tally, np.zeros(count * self._rows, ROW)
        started = self._search(stop, first, count, rows)
        zeros, total, run, _, last_bin = tally.summary.item()
        histograms = from_tally(tally.counts[:, : last_bin + 1], tally.sums)
        tally.counts[:, : last_bin + 1] = tally.sums[:, EXACT + 1 : last_bin + 1] = 0
        best = Best(zeros, -total, run, tuple(tally.best.tolist())) if started else None
        return Shard(first, first + started, histograms, best, (rows[:started],) * self._rows)


class LanesWorker(CpuWorker):
    """Makes the same runs on a formula, many at a time, when a shard has enough to fill lanes."""

    def __init__(
        self, tensors: Tensors, plan: Plan, formula: Formula, *, rows: bool = False
    ) -> None:
        super().__init__(tensors, plan, rows=rows)
        self._formula, self._lanes = formula, lanes.new_lanes(formula)
        self._follows: dict[bytes, bool] = {}  # by a plan's portfolios

    def _lanes_arguments(self) -> tuple[Formula, Plan, lanes.Lanes, Tally]:
        return self._formula, self._arguments[1], self._lanes, self._tally

    def _can_follow(self, plan: Plan) -> bool:
        key = plan.initializers.tobytes() + plan.operators.tobytes()
        if key not in self._follows:
            self._follows[key] = lanes.can_follow(self._formula, plan)
        return self._follows[key]

    def prepare(self, announce: Callable[[], None]) -> None:
        super().prepare(announce)
        shard = new_stop_flag(), 0, 0, np.zeros(0, ROW)
        prepare(lanes.run_shard, (*self._lanes_arguments(), *shard), announce)

    def _search(self, stop: Array, first: int, count: int, rows: Array) -> int:
        if count < LEAST_LANES_RUNS or not self._can_follow(self._arguments[1]):
            return super()._search(stop, first, count, rows)
        return lanes.run_shard(*self._lanes_arguments(), stop, first, count, rows)


def worker_maker(compiled: Compiled, *, rows: bool = False) -> Callable[[Plan], CpuWorker]:
    """Makes workers with the fastest kernel for this network."""
    if formula := as_formula(compiled):
        return partial(LanesWorker, compiled.tensors, formula=formula, rows=rows)
    return partial(CpuWorker, compiled.tensors, rows=rows)


def new_workers(
    compiled: Compiled, plan: Plan, count: int, *, rows: bool = False
) -> list[CpuWorker]:
    make = worker_maker(compiled, rows=rows)
    return [make(plan) for _ in range(count)]
