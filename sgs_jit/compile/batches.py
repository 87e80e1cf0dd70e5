"""Tables stacked by shape, so that the compiler loops over shapes and not over tables."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgs_jit.compile.problem import Problem
from sgs_kernels.layout import LANES, Array


@dataclass(frozen=True, eq=False)
class Batch:
    shape: tuple[int, ...]
    conditional: bool  # the last axis is a free node whose table this is
    tables: Array  # the tables' numbers
    scopes: Array  # by (table, axis)
    values: Array  # the distinct tables, stacked
    which: Array  # each table's place in `values`

    @property
    def flat(self) -> Array:
        return self.values.reshape(len(self.values), -1)

    @cached_property
    def largest(self) -> Array:
        """Each table's largest entry."""
        return self.flat.max(axis=1)[self.which]

    @cached_property
    def has_zero(self) -> Array:
        return (self.flat.min(axis=1) == 0)[self.which]

    @cached_property
    def span(self) -> Array:
        """For each table, a whole number above the magnitude of every entry's log2."""
        least = self.flat.min(axis=1, where=self.flat > 0, initial=np.finfo(float).max)[self.which]
        extremes = np.frexp([np.minimum(least, self.largest), self.largest])[1]
        return 1 + np.abs(extremes).max(axis=0)


def make_batches(problem: Problem) -> list[Batch]:
    members = defaultdict(list)
    for index, table in enumerate(problem.tables):
        conditional = problem.network.directed and problem.number[index] >= 0
        members[table.values.shape, conditional].append(index)
    batches = []
    for (shape, conditional), tables in members.items():
        places: dict[bytes, int] = {}
        which = [
            places.setdefault(problem.tables[index].values.tobytes(), len(places))
            for index in tables
        ]
        values = np.frombuffer(b"".join(places), np.float64).reshape(len(places), *shape)
        scopes = np.array([problem.tables[index].scope for index in tables], np.int64)
        batches.append(Batch(shape, conditional, np.array(tables), scopes, values, np.array(which)))
    return batches


def padded_width(states: int) -> int:
    return 1 << (states - 1).bit_length() if states <= LANES else -(-states // LANES) * LANES


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a batch's distinct tables lie in a tensor, with one axis moved last and padded."""

    batch: Batch
    axis: int
    start: int

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        others = list(self.batch.shape or (1,))
        last = others.pop(self.axis)
        return *others, padded_width(last)

    @property
    def end(self) -> int:
        size = len(self.batch.values) * math.prod(self._shape)
        return self.start + -(-size // LANES) * LANES

    @property
    def bases(self) -> Array:
        """Where each table of the batch starts."""
        return self.start + self.batch.which * math.prod(self._shape)

    def stride(self, axis: int) -> int:
        if axis == self.axis:
            return 1
        return math.prod(self._shape[axis + (axis < self.axis) :])

    def write(self, tensor: Array, entries: Array) -> None:
        """Stores `entries`, which are shaped like the batch's values."""
        count = len(entries)
        moved = np.moveaxis(entries.reshape(count, *self.batch.shape or (1,)), 1 + self.axis, -1)
        block = tensor[self.start : self.start + count * math.prod(self._shape)]
        block.reshape(count, *self._shape)[..., : moved.shape[-1]] = moved


def place(wanted: list[tuple[Batch, int]]) -> tuple[list[Placement], int]:
    """Lays (batch, last axis) pairs end to end. Also returns the length of their tensor."""
    placements, start = [], 0
    for batch, axis in wanted:
        placements.append(Placement(batch, axis, start))
        start = placements[-1].end
    return placements, start + LANES


def place_natural(batches: list[Batch]) -> tuple[list[Placement], int]:
    """Each batch once, with its axes as declared."""
    return place([(batch, max(len(batch.shape) - 1, 0)) for batch in batches])


def place_rotated(batches: list[Batch]) -> tuple[list[Placement], int]:
    """Each batch once for each of its axes, in order."""
    return place([(batch, axis) for batch in batches for axis in range(len(batch.shape))])
