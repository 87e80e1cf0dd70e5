"""Max-sum variable elimination over tables that lie end to end in one float64 arena."""

from typing import NamedTuple

import numpy as np

from sgs_kernels.cpu.jit import inline, kernel
from sgs_kernels.cpu.span import spans
from sgs_kernels.layout import Array, record_type

# A bucket maximises `node` out of the sum of its inputs, into a message of `size` entries at
# `message`. `axis` and `input` delimit the message's nodes in `axes` and the tables in `inputs`.
# From `stride` on, `strides` has a row for each axis and one for `node`, with a column per input.
BUCKET = record_type(np.int64, "node message size axis axis_end input input_end stride")


class Schedule(NamedTuple):
    states: Array  # by node
    buckets: Array
    axes: Array
    inputs: Array  # where each table starts in the arena
    strides: Array


class Scratch(NamedTuple):
    state: Array  # by node
    offset: Array  # by input


@inline
def _seek(schedule: Schedule, scratch: Scratch, index: int) -> None:
    """Points each input of a bucket at the current states of the message's nodes."""
    bucket = schedule.buckets[index]
    count = bucket.input_end - bucket.input
    for column in range(count):
        offset = schedule.inputs[bucket.input + column]
        for row in range(bucket.axis_end - bucket.axis):
            state = scratch.state[schedule.axes[bucket.axis + row]]
            offset += state * schedule.strides[bucket.stride + row * count + column]
        scratch.offset[column] = offset


@inline
def _maximise(schedule: Schedule, scratch: Scratch, arena: Array, index: int) -> tuple[float, int]:
    bucket = schedule.buckets[index]
    count = bucket.input_end - bucket.input
    row = bucket.stride + (bucket.axis_end - bucket.axis) * count
    best, chosen = -np.inf, 0
    for state in range(schedule.states[bucket.node]):
        value = 0.0
        for column in range(count):
            value += arena[scratch.offset[column] + state * schedule.strides[row + column]]
        if value > best:
            best, chosen = value, state
    return best, chosen


@inline
def _advance(schedule: Schedule, scratch: Scratch, index: int) -> None:
    """Moves to the message's next entry, last axis fastest."""
    bucket = schedule.buckets[index]
    count = bucket.input_end - bucket.input
    for row in range(bucket.axis_end - bucket.axis - 1, -1, -1):
        node = schedule.axes[bucket.axis + row]
        step = 1 if scratch.state[node] + 1 < schedule.states[node] else -scratch.state[node]
        scratch.state[node] += step
        for column in range(count):
            scratch.offset[column] += step * schedule.strides[bucket.stride + row * count + column]
        if step == 1:
            return


@kernel
def eliminate(
    schedule: Schedule, scratch: Scratch, arena: Array, index: int, entry: int, work: int
) -> tuple[int, int]:
    """Fills in messages from bucket `index` and its `entry`, for about `work` additions.

    Returns where to resume. After the last bucket it leaves an optimum in `scratch.state`, which
    must be all 0 at the first call and untouched between calls.
    """
    buckets = len(schedule.buckets)
    schedule_, scratch_, arena_ = spans(schedule), spans(scratch), spans(arena)
    while index < buckets:
        bucket = schedule_.buckets[index]
        cost = 1 + (bucket.input_end - bucket.input) * schedule_.states[bucket.node]
        _seek(schedule_, scratch_, index)
        while entry < bucket.size:
            if work <= 0:
                return index, entry
            arena_[bucket.message + entry] = _maximise(schedule_, scratch_, arena_, index)[0]
            _advance(schedule_, scratch_, index)
            entry += 1
            work -= cost
        index, entry = index + 1, 0
    for index in range(buckets - 1, -1, -1):
        _seek(schedule_, scratch_, index)
        _, state = _maximise(schedule_, scratch_, arena_, index)
        scratch_.state[schedule_.buckets[index].node] = state
    return buckets, 0
