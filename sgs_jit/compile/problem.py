"""A network cut down to its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from sgs_jit.model.network import Evidence, Network, Table


@dataclass(frozen=True, eq=False)
class Problem:
    """`tables` are the network's, in order, over the free nodes alone and in their numbering."""

    network: Network
    evidence: Evidence
    free: list[int]  # each free node's number in the network
    number: list[int]  # the reverse, with -1 for a fixed node
    states: list[int]  # of each free node
    tables: list[Table]

    def explanation(self, states: Sequence[int]) -> list[int]:
        """A state for every node of the network, from one for each free node."""
        return [
            int(states[number]) if number >= 0 else self.evidence.get(node, 0)
            for node, number in enumerate(self.number)
        ]


def condition(network: Network, evidence: Evidence) -> Problem:
    free = [
        node
        for node, states in enumerate(network.states)
        if len(states) > 1 and node not in evidence
    ]
    number = [-1] * len(network.states)
    for index, node in enumerate(free):
        number[node] = index
    tables = []
    for scope, values in network.tables:
        kept = tuple([number[node] for node in scope if number[node] >= 0])
        if len(kept) < len(scope):
            cut = [slice(None) if number[node] >= 0 else evidence.get(node, 0) for node in scope]
            values = values[(*cut, ...)]
        tables.append(Table(kept, values))
    states = [len(network.states[node]) for node in free]
    return Problem(network, evidence, free, number, states, tables)
