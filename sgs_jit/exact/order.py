"""Greedy elimination orders."""

import heapq
import math
import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# The search for an order is budgeted in pairs of neighbours looked at, so that it ends alike on
# every machine. One such pair takes about as long as ENTRIES_PER_PAIR entries of a message.
EFFORT, EFFORT_PER_NODE = 2_000_000, 200
ENTRIES_PER_PAIR = 16
ATTEMPTS = 40

Neighbours = list[set[int]]
Heuristic = Callable[[Neighbours, Sequence[int], int], int]


class Order(NamedTuple):
    steps: list[tuple[int, set[int]]]  # each node, with the scope of its message
    entries: int  # of all messages


def _weighted_fill(neighbours: Neighbours, states: Sequence[int], node: int) -> int:
    around, weight = neighbours[node], states.__getitem__
    return sum(
        states[other] * (sum(map(weight, around - neighbours[other])) - states[other])
        for other in around
    )


def _fill(neighbours: Neighbours, _: Sequence[int], node: int) -> int:
    around = neighbours[node]
    return sum(len(around - neighbours[other]) - 1 for other in around)


def _greedy(
    neighbours: Neighbours,
    states: Sequence[int],
    heuristic: Heuristic,
    bias: list[float],
    limit: int,
    effort: int,
) -> tuple[Order | None, int]:
    """Takes the node of least biased cost, then of least size. Also returns the effort spent."""
    heap: list[tuple[float, int, int]] = []
    current: dict[int, tuple[float, int, int]] = {}
    spent = 0

    def rank(node: int) -> None:
        nonlocal spent
        spent += 8
        current.pop(node, None)
        around = neighbours[node]
        if len(around) <= limit.bit_length():  # so a hub costs nothing until it has shrunk
            size = math.prod([states[other] for other in around])
            if size <= limit:
                spent += len(around) ** 2
                current[node] = bias[node] * heuristic(neighbours, states, node), size, node
                heapq.heappush(heap, current[node])

    for node in range(len(states)):
        rank(node)
    steps, entries = [], 0
    while heap and entries <= limit and spent < effort:
        _, size, node = key = heapq.heappop(heap)
        if current.get(node) != key:
            continue
        del current[node]
        around = neighbours[node]
        steps.append((node, around))
        entries += size
        touched = set(around)
        for other in around:
            neighbours[other].remove(node)
        for other in around:
            for joined in around - neighbours[other] - {other}:
                touched |= neighbours[other] & neighbours[joined]
                neighbours[other].add(joined)
                neighbours[joined].add(other)
        for other in touched:
            rank(other)
    fits = len(steps) == len(states) and entries <= limit
    return Order(steps, entries) if fits else None, spent


def find_order(scopes: Iterable[Sequence[int]], states: Sequence[int], limit: int) -> Order | None:
    """The best order found whose messages have at most `limit` entries in all."""
    neighbours: Neighbours = [set() for _ in states]
    for scope in scopes:
        for node in scope:
            neighbours[node].update(scope)
    effort = EFFORT + EFFORT_PER_NODE * len(states)
    best, spent, draws = None, 0, random.Random(0)
    for attempt in range(ATTEMPTS):
        graph = [around - {node} for node, around in enumerate(neighbours)]
        heuristic = _fill if attempt % 3 == 1 else _weighted_fill
        bias = [1 + draws.random() * (attempt > 1) for _ in states]
        order, cost = _greedy(graph, states, heuristic, bias, limit, effort)
        spent += cost
        if order:
            best, limit = order, order.entries - 1
        if spent >= effort or (best and spent * ENTRIES_PER_PAIR >= best.entries):
            break
    return best
