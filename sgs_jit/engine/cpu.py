"""The CPU backend: one chain for each thread."""

from collections.abc import Callable

import numpy as np

from sgs_jit.engine.shard import Best, Shard, new_stop_flag
from sgs_jit.results.histogram import from_dense
from sgs_kernels.cpu.chain import new_chain
from sgs_kernels.cpu.jit import prepare
from sgs_kernels.cpu.search import run_shard
from sgs_kernels.cpu.tally import new_tally
from sgs_kernels.layout import HISTOGRAMS, ROW, Array, Plan, Tensors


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

    def run(self, first: int, count: int, stop: Array) -> Shard:
        tally, rows = self._tally, np.zeros(count * self._rows, ROW)
        started = run_shard(*self._arguments, stop, first, count, rows)
        zeros, total, run, last_bin = tally.summary[["zeros", "total", "run", "last_bin"]][0].item()
        histograms = {}
        for name, counts, sums in zip(HISTOGRAMS, tally.counts, tally.sums, strict=True):
            histograms[name] = histogram = from_dense(counts[: last_bin + 1], sums)
            counts[histogram.bins] = sums[histogram.bins] = 0
        best = Best(zeros, -total, run, tuple(tally.best.tolist())) if started else None
        return Shard(first, first + started, histograms, best, (rows[:started],) * self._rows)
