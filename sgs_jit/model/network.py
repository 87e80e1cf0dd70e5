"""Discrete Bayesian and Markov networks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Observed node -> its state, both as indices.
Evidence = Mapping[int, int]


class Table(NamedTuple):
    """A factor with one axis per node of its scope. A conditional table has its child last."""

    scope: tuple[int, ...]
    values: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A network as its source declared it: no node reordered, no table renormalised.

    In a directed network `tables[i]` is the table of node i. `evidence` holds observations that
    are part of the network itself, such as a formula's clauses being true. Tables may share
    their `values`, which nothing may write to.
    """

    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    tables: tuple[Table, ...]
    directed: bool
    evidence: Evidence = field(default_factory=dict)
    source: str = "network"

    def __repr__(self) -> str:
        kind = "Bayesian" if self.directed else "Markov"
        return f"<{kind} network {self.source!r} with {len(self.names)} nodes>"

    def entries(self, explanation: Sequence[int]) -> list[float]:
        """Each table's entry under a state index for every node."""
        return [
            values.item(tuple([explanation[node] for node in scope]))
            for scope, values in self.tables
        ]

    def utility(self, explanation: Sequence[int], *, additive: bool = False) -> float:
        """The sum of the entries, or the natural log of their product, in float64."""
        entries = self.entries(explanation)
        if additive:
            return math.fsum(entries)
        return math.fsum(map(math.log, entries)) if all(entries) else -math.inf
