"""The launcher: one network's chains on one device."""

from typing import NamedTuple

import numpy as np

from sgs_kernels.cuda import layout
from sgs_kernels.cuda.device import Buffer, Device
from sgs_kernels.cuda.shape import Tuning, choose_shape
from sgs_kernels.layout import BINS, HISTOGRAMS, ROW, Array, Plan, Tensors

MEMORY_SHARE = 0.8  # of what is free, for the chains


class Tally(NamedTuple):
    started: int
    counts: Array  # by (histogram, bin)
    sums: Array
    bests: Array  # of each chain that made a run, the best first
    best_state: Array  # of that first
    rows: Array


class Launcher:
    """`tensors` must hold their scores in the layout of their utilities.

    Has at most `runs` chains, rounded up to a block, and room for `rows` rows a shard. Raises
    MemoryError only if not even one block of chains fits.
    """

    def __init__(
        self, device: Device, tensors: Tensors, runs: int, rows: int, tuning: Tuning
    ) -> None:
        block, fields = layout.pack_network(tensors)
        self.device, self.shape = device, choose_shape(device, tensors, len(block), tuning)
        self.finished = 0  # runs of the current shard, about
        fields |= layout.chain_fields(tensors, self.shape.variant)
        fields["patience"], self.cycles = tuning.patience, tuning.cycles
        self._job = np.zeros(1, layout.JOB)
        self._set(fields)
        self._kernel = device.kernel(self.shape.variant)
        self._network = device.upload(block)
        self._counts = device.zeros(2 * len(HISTOGRAMS) * BINS * 8)
        self._rows = device.zeros(max(rows, 1) * ROW.itemsize)
        self._progress = device.zeros(16)

        self._per_warp = 32 // self.shape.variant.team
        records = (self._per_warp * dtype.itemsize for dtype in (layout.STATUS, layout.BEST))
        sizes = [
            self.shape.warps * n for n in (fields["tile_bytes"], fields["spare_bytes"], *records)
        ]
        affordable = int(MEMORY_SHARE * device.free_memory()) // sum(sizes)
        self._blocks = max(1, min(self.shape.blocks, self._blocks_for(runs), affordable))
        self._chains = self._allocate(sizes)

    def _allocate(self, sizes: list[int]) -> list[Buffer]:
        while True:
            try:
                return [self.device.zeros(self._blocks * size) for size in sizes]
            except MemoryError:
                if self._blocks == 1:
                    raise
                self._blocks //= 2

    @property
    def chains(self) -> int:
        return self._blocks * self.shape.warps * self._per_warp

    def _blocks_for(self, runs: int) -> int:
        return -(-runs // (self.shape.warps * self._per_warp))

    def _set(self, fields: dict[str, Array]) -> None:
        for name, value in fields.items():
            self._job[name] = value

    def _launch(self, blocks: int, mode: int) -> tuple[int, int]:
        """Returns the runs dealt so far, and the chains that still have work."""
        self._job["mode"] = mode
        self.device.clear(self._progress[8:])
        buffers = self._network, *self._chains, self._counts, self._rows, self._progress
        self._kernel.launch(
            blocks, 32 * self.shape.warps, self.shape.shared_bytes, self._job, *buffers
        )
        dealt, busy = self.device.download(self._progress, np.int64).tolist()
        return min(dealt, int(self._job["count"][0])), busy

    def _best(self, chains: int) -> tuple[Array, Array]:
        _, spares, _, bests = self._chains
        best = self.device.download(bests[: chains * layout.BEST.itemsize], layout.BEST)
        order = np.lexsort((best["run"], -best["total"], best["zeros"]))
        best = best[order]
        warp, column = divmod(int(order[0]), self._per_warp)
        job, dtype = self._job[0], np.dtype(self.shape.variant.state_type)
        start = warp * int(job["spare_bytes"]) + int(job["best_state_at"])
        size = int(job["node_count"]) * self._per_warp * dtype.itemsize
        states = self.device.download(spares[start : start + size], dtype)
        return best[best["zeros"] != layout.NO_BEST], states[column :: self._per_warp]

    def run_shard(self, plan: Plan, stop: Array, first: int, count: int, *, rows: bool) -> Tally:
        """As the CPU's `run_shard`. The stop flag is seen between launches."""
        assert count * rows * ROW.itemsize <= self._rows.size
        self._set(
            plan._asdict() | {"first": first, "count": count, "rows": rows, "cycles": self.cycles}
        )
        self.device.clear(self._counts)
        self.device.clear(self._progress)
        blocks = min(self._blocks, self._blocks_for(count))
        started, busy = self._launch(blocks, layout.BEGIN)
        while busy:
            self.finished = max(0, started - busy)
            started, busy = self._launch(blocks, layout.CENSOR if stop[0] else layout.RESUME)
        self.finished = 0
        counts, sums = self.device.download(self._counts, np.int64).reshape(
            2, len(HISTOGRAMS), BINS
        )
        best = self._best(blocks * self.shape.warps * self._per_warp)
        table = self.device.download(self._rows[: rows * started * ROW.itemsize], ROW)
        return Tally(started, counts, sums, *best, table)
