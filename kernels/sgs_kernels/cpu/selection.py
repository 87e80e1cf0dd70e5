"""Choosing a candidate by greatest gain or by weight, through a tree over the nodes.

Each operator refreshes only the cells that have gone stale since it last ran. `logarithmic`
is a constant wherever it is passed: it says which kind of score a view holds.
"""

from typing import Any

from sgs_kernels.cpu.chain import Chain, Sizes, View
from sgs_kernels.cpu.jit import inline
from sgs_kernels.cpu.loops import each
from sgs_kernels.cpu.random import WORD
from sgs_kernels.cpu.scores import exp2_weights
from sgs_kernels.cpu.simd import (
    bits,
    count_ones,
    greatest,
    load,
    lowest,
    maximum,
    minimum,
    store,
    total,
    trailing_zeros,
    where,
    widen,
)
from sgs_kernels.layout import FAN, FAN_BITS, FORCED, LANES, NIL, Array, Graph, Scores

GREEDY, NOISY = 0, FAN  # where each half of a word of `stale` starts


@inline
def _candidates(view: View, at: int) -> Any:
    """LANES scores, with the least integer wherever there is no candidate."""
    return minimum(load(view.score, at, LANES), load(view.cap, at, LANES))


@inline
def _take_stale(sizes: Sizes, view: View, cell: int, half: int) -> int:
    word = view.stale[sizes.sections + cell]
    view.stale[sizes.sections + cell] = word & ~(WORD << half)
    return word >> half & WORD


@inline
def _gather_best(view: View, cell: int, first: int) -> None:
    best = load(view.best, first, FAN)
    top = greatest(best)
    view.best[cell] = top
    view.ties[cell] = total(where(best == top, load(view.ties, first, FAN), 0))


@inline
def _refresh_best(graph: Graph, scores: Scores, view: View, node: int, logarithmic: bool) -> None:
    states, first = graph.nodes[node].states, graph.nodes[node].score
    head = _candidates(view, first)
    if states <= LANES:
        new = greatest(head)
        ties = count_ones(bits(head == new))
    else:
        upper = head
        for at in each(first + LANES, first + states, LANES):
            upper = maximum(upper, _candidates(view, at))
        new, ties = greatest(upper), 0
        for at in each(first, first + states, LANES):
            ties += count_ones(bits(_candidates(view, at) == new))
    old = view.score[first + view.state[node]]
    best = new - old
    if logarithmic:
        floor = -(scores.penalty >> 1)
        ties = ties if new > floor else states - 1
        from_positive, from_zero = best if new > floor else NIL, FORCED if new > floor else 0
        best = from_positive if old > floor else from_zero
    view.best[node] = best
    view.ties[node] = ties


@inline
def best_gain(
    graph: Graph, scores: Scores, sizes: Sizes, view: View, logarithmic: bool
) -> tuple[int, int]:
    """The greatest gain, and how many candidates have it."""
    best, ties = NIL, 0
    for section in each(0, sizes.sections):
        groups = _take_stale(sizes, view, -1 - section, GREEDY)
        if groups:
            while groups:
                group = section << FAN_BITS | trailing_zeros(groups)
                groups &= groups - 1
                nodes = _take_stale(sizes, view, group, GREEDY)
                while nodes:
                    node = group << FAN_BITS | trailing_zeros(nodes)
                    nodes &= nodes - 1
                    _refresh_best(graph, scores, view, node, logarithmic)
                _gather_best(view, sizes.groups_at + group, group << FAN_BITS)
            if sizes.nodes > FAN:
                first = sizes.groups_at + (section << FAN_BITS)
                _gather_best(view, sizes.sections_at + section, first)
        cell = sizes.sections_at + section if sizes.nodes > FAN else sizes.groups_at
        ties = (ties if best >= view.best[cell] else 0) + (
            view.ties[cell] if view.best[cell] >= best else 0
        )
        best = max(best, view.best[cell])
    return best, ties


@inline
def _locate(sizes: Array, first: int, among: int, rank: int) -> tuple[int, int]:
    """Which of the cells in the bit set `among` holds item `rank`, and the rank within it."""
    while True:
        child = trailing_zeros(among)
        if rank < sizes[first + child]:
            return child, rank
        rank -= sizes[first + child]
        among &= among - 1


@inline
def choose_best(
    graph: Graph, scores: Scores, sizes: Sizes, view: View, best: int, rank: int, logarithmic: bool
) -> tuple[int, int]:
    """Candidate number `rank` among those whose gain is `best`, as (node, state)."""
    group = 0
    if sizes.nodes > FAN:
        section = 0
        while section + 1 < sizes.sections:
            cell = sizes.sections_at + section
            ties = view.ties[cell] if view.best[cell] == best else 0
            if rank < ties:
                break
            rank -= ties
            section += 1
        first = sizes.groups_at + (section << FAN_BITS)
        group, rank = _locate(view.ties, first, bits(load(view.best, first, FAN) == best), rank)
        group |= section << FAN_BITS
    first = group << FAN_BITS
    node, rank = _locate(view.ties, first, bits(load(view.best, first, FAN) == best), rank)
    node |= first
    first = graph.nodes[node].score
    old = view.score[first + view.state[node]]
    beaten = old + best - 1  # the greatest score that does not give this gain
    if logarithmic:
        floor = -(scores.penalty >> 1)
        if best == FORCED:
            beaten = floor
        elif best == NIL or old <= floor:
            beaten = lowest(view.score)
    at = 0
    while True:
        tied = bits(_candidates(view, first + at) > beaten)
        if rank < count_ones(tied):
            for _ in each(0, rank):
                tied &= tied - 1
            return node, at + trailing_zeros(tied)
        rank -= count_ones(tied)
        at += LANES


@inline
def _weights(
    graph: Graph, scores: Scores, view: View, node: int, at: int, logarithmic: bool
) -> Any:
    """The weights of a node's LANES states from `at`. Those of MN need a current `best`."""
    first = graph.nodes[node].score
    old, new = view.score[first + view.state[node]], _candidates(view, first + at)
    if not logarithmic:
        return widen(maximum(new, old) - old)
    floor = -(scores.penalty >> 1)
    if old <= floor:  # every gain is 0, or FORCE would have acted
        return widen(where(new > lowest(view.score), 1 << 31, new & 0))
    if not bits(new > floor):
        return widen(new & 0)
    top = view.best[node] >> scores.fraction_bits
    return exp2_weights(where(new > floor, new - old, NIL), top, scores.fraction_bits)


@inline
def _refresh_mass(graph: Graph, scores: Scores, view: View, node: int, logarithmic: bool) -> None:
    weights = _weights(graph, scores, view, node, 0, logarithmic)
    for at in each(LANES, graph.nodes[node].states, LANES):
        weights = weights + _weights(graph, scores, view, node, at, logarithmic)
    if logarithmic:
        view.own_mass[node] = total(weights)
    else:
        view.mass[node] = total(weights)


@inline
def _gather_mass(scores: Scores, sizes: Sizes, view: View, group: int, logarithmic: bool) -> None:
    first = group << FAN_BITS
    if logarithmic:
        ceiling = (view.status[0].top + 1 << scores.fraction_bits) - 1
        drop = (ceiling - widen(load(view.best, first, FAN))) >> scores.fraction_bits
        store(view.mass, first, load(view.own_mass, first, FAN) >> minimum(drop, 63))
    view.mass[sizes.groups_at + group] = total(load(view.mass, first, FAN))


@inline
def total_weight(
    graph: Graph, scores: Scores, sizes: Sizes, view: View, top: int, logarithmic: bool
) -> int:
    """The weight of all candidates: for MN, under the exponent `top`, and after `best_gain`."""
    rescaled = logarithmic and top != view.status[0].top
    if rescaled:
        view.status[0].top = top
    mass = 0
    for section in each(0, sizes.sections):
        groups = _take_stale(sizes, view, -1 - section, NOISY)
        if rescaled:
            groups = (1 << min(FAN, (sizes.groups_at >> FAN_BITS) - (section << FAN_BITS))) - 1
        if groups:
            while groups:
                group = section << FAN_BITS | trailing_zeros(groups)
                groups &= groups - 1
                nodes = _take_stale(sizes, view, group, NOISY)
                while nodes:
                    node = group << FAN_BITS | trailing_zeros(nodes)
                    nodes &= nodes - 1
                    _refresh_mass(graph, scores, view, node, logarithmic)
                _gather_mass(scores, sizes, view, group, logarithmic)
            if sizes.nodes > FAN:
                first = sizes.groups_at + (section << FAN_BITS)
                view.mass[sizes.sections_at + section] = total(load(view.mass, first, FAN))
        mass += view.mass[sizes.sections_at + section if sizes.nodes > FAN else sizes.groups_at]
    return mass


@inline
def choose_node(sizes: Sizes, view: View, rank: int) -> tuple[int, int]:
    """The node whose weight covers `rank`, and the rank within it."""
    group = 0
    if sizes.nodes > FAN:
        section = 0
        while rank >= view.mass[sizes.sections_at + section]:
            rank -= view.mass[sizes.sections_at + section]
            section += 1
        first = sizes.groups_at + (section << FAN_BITS)
        group, rank = _locate(view.mass, first, bits(load(view.mass, first, FAN) > 0), rank)
        group |= section << FAN_BITS
    first = group << FAN_BITS
    node, rank = _locate(view.mass, first, bits(load(view.mass, first, FAN) > 0), rank)
    return first | node, rank


@inline
def weighted_state(weights: Array, rank: int) -> int:
    """The state whose weight covers `rank`."""
    at = 0
    while True:
        among = bits(load(weights, at, LANES) > 0)
        while among:
            state = at + trailing_zeros(among)
            if rank < weights[state]:
                return state
            rank -= weights[state]
            among &= among - 1
        at += LANES


@inline
def choose_state(
    graph: Graph, scores: Scores, chain: Chain, view: View, node: int, rank: int, logarithmic: bool
) -> int:
    """The node's candidate whose weight covers `rank`."""
    for at in each(0, graph.nodes[node].states, LANES):
        store(chain.weights, at, _weights(graph, scores, view, node, at, logarithmic))
    return weighted_state(chain.weights, rank)
