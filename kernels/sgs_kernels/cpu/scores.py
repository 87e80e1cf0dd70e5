"""Keeping a view's scores current, and reading gains and weights from them.

`logarithmic` is a constant wherever it is passed: it says which kind of score a view holds.
"""

from typing import Any

from sgs_kernels.cpu.chain import FAN, FAN_BITS, JOURNAL, Chain, Sizes, View
from sgs_kernels.cpu.jit import inline, routine
from sgs_kernels.cpu.random import WORD
from sgs_kernels.cpu.simd import (
    bits,
    count_ones,
    lane_numbers,
    load,
    lowest,
    minimum,
    store,
    trailing_zeros,
    where,
    widen,
)
from sgs_kernels.layout import EXP2_COEFFICIENTS, FORCED, LANES, NIL, Array, Graph, Scores

BOTH_HALVES = 1 << FAN | 1  # of a word of `stale`

# Following a changed node costs about as much as rebuilding this many.
REBUILD_RATIO = 4


@inline
def _mark_stale(sizes: Sizes, view: View, node: int) -> None:
    group = node >> FAN_BITS
    view.stale[group] |= BOTH_HALVES << (node & FAN - 1)
    section = sizes.sections_at - sizes.groups_at + (group >> FAN_BITS)
    view.stale[section] |= BOTH_HALVES << (group & FAN - 1)


@inline
def _follow(graph: Graph, rows: Array, sizes: Sizes, view: View, node: int, state: int) -> None:
    change = state - view.state[node]
    view.state[node] = state
    _mark_stale(sizes, view, node)
    for index in range(graph.nodes[node].link, graph.nodes[node].link_end):
        link = graph.links[index]
        old = view.row[link.slot]
        new = old + change * link.stride
        view.row[link.slot] = new
        _mark_stale(sizes, view, link.node)
        score, states, at = link.score, link.states, 0
        while True:
            step = load(rows, new + at, LANES) - load(rows, old + at, LANES)
            store(view.score, score + at, load(view.score, score + at, LANES) + step)
            at += LANES
            if at >= states:
                break


@inline
def _rebuild(graph: Graph, rows: Array, sizes: Sizes, view: View, state: Array) -> None:
    for node in range(0, sizes.nodes, FAN):
        store(view.state, node, load(state, node, FAN))
        _mark_stale(sizes, view, node)
        view.stale[node >> FAN_BITS] = ((1 << min(FAN, sizes.nodes - node)) - 1) * BOTH_HALVES
    for index in range(sizes.slots):
        view.row[index] = graph.slots[index].base
    for index in range(sizes.links):
        link = graph.links[index]
        view.row[link.slot] += state[link.source] * link.stride
    for index in range(sizes.scores):
        view.score[index] = 0
    for index in range(sizes.slots):
        slot = graph.slots[index]
        row, score, states, at = view.row[index], slot.score, slot.states, 0
        while True:
            added = load(view.score, score + at, LANES) + load(rows, row + at, LANES)
            store(view.score, score + at, added)
            at += LANES
            if at >= states:
                break


@routine
def _resynchronize(graph: Graph, rows: Array, sizes: Sizes, view: View, state: Array) -> None:
    """Catches up without the journal. FS often redraws most nodes as they were."""
    changed = 0
    for first in range(0, sizes.nodes, FAN):
        changed += count_ones(bits(load(state, first, FAN) != load(view.state, first, FAN)))
    if changed * REBUILD_RATIO > sizes.nodes:
        _rebuild(graph, rows, sizes, view, state)
        return
    for first in range(0, sizes.nodes, FAN):
        differ = bits(load(state, first, FAN) != load(view.state, first, FAN))
        while differ:
            node = first + trailing_zeros(differ)
            differ &= differ - 1
            _follow(graph, rows, sizes, view, node, state[node])


@inline
def catch_up(graph: Graph, scores: Scores, chain: Chain, view: View) -> None:
    """Brings a view's scores to the chain's explanation. Flips that were undone cost nothing."""
    seen, now = view.status[0].clock, chain.status[0].clock
    view.status[0].clock = now
    if now - seen > JOURNAL:
        _resynchronize(graph, scores.rows, chain.sizes, view, chain.state)
        return
    for moment in range(seen, now):
        node = chain.journal[moment & JOURNAL - 1]
        if chain.state[node] != view.state[node]:
            _follow(graph, scores.rows, chain.sizes, view, node, chain.state[node])


@inline
def gains(graph: Graph, scores: Scores, view: View, node: int, at: int, logarithmic: bool) -> Any:
    """The gains of a node's LANES states from `at`; the lowest integer where no candidate is."""
    record, state = graph.nodes[node], view.state[node]
    old = view.score[record.score + state]
    new = load(view.score, record.score + at, LANES)
    gain = new - old
    if logarithmic:
        floor = -(scores.penalty >> 1)
        if old > floor:
            gain = where(new > floor, gain, NIL)
        else:
            gain = where(new > floor, FORCED, gain & 0)
    lane = lane_numbers(gain)
    return where((lane != state - at) & (lane < record.states - at), gain, lowest(gain))


@inline
def exp2_weights(gain: Any, top: int, fraction_bits: int) -> Any:
    """The weights of log gains under the exponent `top`, which none exceeds."""
    gain = widen(gain)
    fraction = gain << 32 - fraction_bits & WORD
    mantissa = fraction * EXP2_COEFFICIENTS[0] >> 32
    for degree in range(1, len(EXP2_COEFFICIENTS)):
        mantissa = (mantissa + EXP2_COEFFICIENTS[degree] & WORD) * fraction >> 32
    # This is top - (gain >> fraction_bits), with nothing negative to shift.
    drop = ((top + 1 << fraction_bits) - 1 - gain) >> fraction_bits
    return where(gain > NIL, mantissa + (1 << 31) >> minimum(drop, 63), 0)
