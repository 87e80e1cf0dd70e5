"""The exact optimum by bucket elimination, within a memory budget."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sgs_jit.compile.problem import Problem
from sgs_jit.exact.order import Order, find_order
from sgs_jit.exact.propagation import impossible, possible_states, restrict
from sgs_jit.model.network import Table
from sgs_kernels.cpu import elimination as kernels
from sgs_kernels.cpu.jit import prepare

# Time follows memory: a schedule is refused if it needs more additions than this for each entry
# that the budget allows.
ADDITIONS_PER_ENTRY = 200
ADDITIONS_PER_SLICE = 2**24  # Ctrl-C is seen between slices


class Optimum(NamedTuple):
    utility: float
    explanation: list[int]


def _schedule(tables: list[Table], states: list[int], order: Order) -> kernels.Schedule:
    """Lays out the tables in order, then each bucket's message."""
    position = {node: index for index, (node, _) in enumerate(order.steps)}
    waiting: list[list[tuple[int, dict[int, int]]]] = [[] for _ in states]
    end = 0

    def add(scope: tuple[int, ...]) -> None:
        nonlocal end
        strides, size = {}, 1
        for node in reversed(scope):
            strides[node] = size
            size *= states[node]
        if scope:
            waiting[min(scope, key=position.__getitem__)].append((end, strides))
        end += size

    for table in tables:
        add(table.scope)
    buckets = []
    axes: list[int] = []
    inputs: list[int] = []
    strides: list[int] = []
    for node, around in order.steps:
        # The next node to be eliminated goes last, so that it is read in sequence.
        scope = tuple(sorted(around, key=position.__getitem__, reverse=True))
        message, first_axis, first_input, first_stride = end, len(axes), len(inputs), len(strides)
        add(scope)
        axes += scope
        inputs += [start for start, _ in waiting[node]]
        strides += [own.get(axis, 0) for axis in (*scope, node) for _, own in waiting[node]]
        ranges = first_axis, len(axes), first_input, len(inputs), first_stride
        buckets.append((node, message, end - message, *ranges))
    states_, axes_, inputs_, strides_ = (
        np.array(items, np.int64) for items in (states, axes, inputs, strides)
    )
    return kernels.Schedule(states_, np.array(buckets, kernels.BUCKET), axes_, inputs_, strides_)


def find_optimum(
    problem: Problem, *, additive: bool, memory: int, announce: Callable[[], None] = lambda: None
) -> Optimum | None:
    """An optimal explanation, or None if the messages would not fit `memory` bytes.

    Raises ImpossibleEvidenceError on a proof that every product is zero.
    """
    domains = [np.arange(n) for n in problem.states] if additive else possible_states(problem)
    tables, states = restrict(problem, domains), [len(domain) for domain in domains]
    order = find_order((table.scope for table in tables), states, memory // 8)
    if order is None:
        return None
    schedule = _schedule(tables, states, order)
    buckets = schedule.buckets
    inputs = buckets["input_end"] - buckets["input"]
    additions = buckets["size"] * (inputs * schedule.states[buckets["node"]]).astype(float)
    if additions.sum() > ADDITIONS_PER_ENTRY * (memory // 8):
        return None

    given = sum(table.values.size for table in tables)
    arena = np.empty(given + order.entries)
    np.concatenate([arena[:0], *(table.values for table in tables)], axis=None, out=arena[:given])
    if not additive:
        with np.errstate(divide="ignore"):
            np.log(arena[:given], out=arena[:given])
    scratch = kernels.Scratch(
        np.zeros(len(states), np.int64), np.zeros(inputs.max(initial=0), np.int64)
    )
    prepare(kernels.eliminate, (schedule, scratch, arena, 0, 0, 0), announce)
    index, entry = 0, 0
    while index < len(buckets):
        index, entry = kernels.eliminate(
            schedule, scratch, arena, index, entry, ADDITIONS_PER_SLICE
        )

    chosen = [domain[state] for domain, state in zip(domains, scratch.state, strict=True)]
    explanation = problem.explanation(chosen)
    utility = problem.network.utility(explanation, additive=additive)
    if utility == -math.inf:
        raise impossible(problem)
    return Optimum(utility, explanation)
