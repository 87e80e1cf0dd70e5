"""Removing the states that zeros rule out (arc consistency)."""

from collections import deque

import numpy as np

from sgs_jit.compile.problem import Problem
from sgs_jit.model.errors import ImpossibleEvidenceError, listing
from sgs_jit.model.network import Table
from sgs_kernels.layout import Array


def impossible(problem: Problem, detail: str = "") -> ImpossibleEvidenceError:
    network = problem.network
    if len(problem.evidence) > len(network.evidence):
        cause, remedy = "the evidence is impossible", "Correct or drop an observation."
    else:
        cause = "the network's own evidence is" if network.evidence else "every explanation is"
        cause, remedy = f"{cause} impossible", "Additive utility can still rank its explanations."
    detail = detail and f": {detail}"
    return ImpossibleEvidenceError(
        f"{network.source}: {cause} (it has probability zero){detail}. {remedy}"
    )


def _conflict(problem: Problem, table: int) -> ImpossibleEvidenceError:
    network = problem.network
    names = [
        f"{network.names[node]}={network.states[node][problem.evidence[node]]}"
        if node in problem.evidence
        else network.names[node]
        for node in network.tables[table].scope
    ]
    return impossible(problem, f"the table over ({listing(names)}) has no possible entry left")


def _cut(values: Array, domains: list[Array]) -> Array:
    for axis, domain in enumerate(domains):
        if len(domain) < values.shape[axis]:
            values = values.take(domain, axis)
    return values


def possible_states(problem: Problem) -> list[Array]:
    """Each free node's states that every table supports. Raises if some table supports none."""
    domains = [np.arange(states) for states in problem.states]
    pending = deque(index for index, table in enumerate(problem.tables) if not table.values.all())
    queued = set(pending)
    watchers: list[list[int]] = [[] for _ in domains]
    for index in pending:
        for node in problem.tables[index].scope:
            watchers[node].append(index)
    while pending:
        index = pending.popleft()
        scope, values = problem.tables[index]
        support = _cut(values, [domains[node] for node in scope]) > 0
        zeros = support.size - np.count_nonzero(support)
        if zeros == support.size:
            raise _conflict(problem, index)
        for axis, node in enumerate(scope):
            if zeros * support.shape[axis] < support.size:  # too few to cover one state
                continue
            kept = support.any(axis=tuple(other for other in range(len(scope)) if other != axis))
            if not kept.all():
                domains[node] = domains[node][kept]
                pending.extend(other for other in watchers[node] if other not in queued)
                queued.update(watchers[node])
        queued.remove(index)
    return domains


def restrict(problem: Problem, domains: list[Array]) -> list[Table]:
    """The tables over those states alone, without the nodes that have one left."""
    tables = []
    for scope, values in problem.tables:
        values = _cut(values, [domains[node] for node in scope])
        tables.append(
            Table(tuple([node for node in scope if len(domains[node]) > 1]), values.squeeze())
        )
    return tables
