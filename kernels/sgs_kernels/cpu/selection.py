"""Choosing a candidate by greatest gain or by weight, through a tree over the nodes.

Each operator refreshes only the cells that have gone stale since it last ran.
"""

from typing import Any

from sgs_kernels.cpu.chain import FAN, FAN_BITS, Chain, Sizes, View
from sgs_kernels.cpu.jit import inline
from sgs_kernels.cpu.random import WORD
from sgs_kernels.cpu.scores import exp2_weights, gains
from sgs_kernels.cpu.simd import (
    bits,
    count_ones,
    greatest,
    load,
    maximum,
    minimum,
    store,
    total,
    trailing_zeros,
    where,
    widen,
)
from sgs_kernels.layout import LANES, NIL, Array, Graph, Scores

GREEDY, NOISY = 0, FAN  # where each half of a word of `stale` starts


@inline
def _take_stale(view: View, index: int, half: int) -> int:
    word = view.stale[index]
    view.stale[index] = word & ~(WORD << half)
    return word >> half & WORD


@inline
def _gather_best(view: View, cell: int, first: int) -> None:
    best = load(view.best, first, FAN)
    top = greatest(best)
    view.best[cell] = top
    view.ties[cell] = total(where(best == top, load(view.ties, first, FAN), 0))


@inline
def _refresh_best(graph: Graph, scores: Scores, view: View, node: int, logarithmic: bool) -> None:
    states = graph.nodes[node].states
    head = gains(graph, scores, view, node, 0, logarithmic)
    if states <= LANES:
        best = greatest(head)
        ties = count_ones(bits(head == best))
    else:
        upper = head
        for at in range(LANES, states, LANES):
            upper = maximum(upper, gains(graph, scores, view, node, at, logarithmic))
        best = greatest(upper)
        ties = count_ones(bits(head == best))
        for at in range(LANES, states, LANES):
            ties += count_ones(bits(gains(graph, scores, view, node, at, logarithmic) == best))
    view.best[node] = best
    view.ties[node] = ties


@inline
def best_gain(
    graph: Graph, scores: Scores, sizes: Sizes, view: View, logarithmic: bool
) -> tuple[int, int]:
    """The greatest gain, and how many candidates have it."""
    best, ties = NIL, 0
    for section in range(sizes.sections):
        groups = _take_stale(view, sizes.sections_at - sizes.groups_at + section, GREEDY)
        if groups:
            while groups:
                group = section << FAN_BITS | trailing_zeros(groups)
                groups &= groups - 1
                nodes = _take_stale(view, group, GREEDY)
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
    at = 0
    while True:
        tied = bits(gains(graph, scores, view, node, at, logarithmic) == best)
        if rank < count_ones(tied):
            for _ in range(rank):
                tied &= tied - 1
            return node, at + trailing_zeros(tied)
        rank -= count_ones(tied)
        at += LANES


@inline
def _weights(
    graph: Graph, scores: Scores, view: View, node: int, at: int, logarithmic: bool
) -> Any:
    """The weights of a node's LANES states from `at`. Those of MN need a current `best`."""
    gain = gains(graph, scores, view, node, at, logarithmic)
    if not logarithmic:
        return widen(maximum(gain, 0))
    if not bits(gain > NIL):
        return widen(gain & 0)
    return exp2_weights(gain, view.best[node] >> scores.fraction_bits, scores.fraction_bits)


@inline
def _refresh_mass(graph: Graph, scores: Scores, view: View, node: int, logarithmic: bool) -> None:
    weights = _weights(graph, scores, view, node, 0, logarithmic)
    for at in range(LANES, graph.nodes[node].states, LANES):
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
    for section in range(sizes.sections):
        groups = _take_stale(view, sizes.sections_at - sizes.groups_at + section, NOISY)
        if rescaled:
            groups = (1 << min(FAN, (sizes.groups_at >> FAN_BITS) - (section << FAN_BITS))) - 1
        if groups:
            while groups:
                group = section << FAN_BITS | trailing_zeros(groups)
                groups &= groups - 1
                nodes = _take_stale(view, group, NOISY)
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
    for at in range(0, graph.nodes[node].states, LANES):
        store(chain.weights, at, _weights(graph, scores, view, node, at, logarithmic))
    return weighted_state(chain.weights, rank)
