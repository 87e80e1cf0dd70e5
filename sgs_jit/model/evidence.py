"""Observations by name or index, checked against a network."""

import unicodedata
from functools import cached_property

import numpy as np

from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.network import Network


def fold(name: str) -> str:
    """The name without what people do not see or mean: case, outer spaces, composed accents."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def value_text(value: object) -> str:
    """The text that a value stands for. Spreadsheets and pandas turn 4 into 4.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


class Observations:
    """Gathers `evidence`, beginning with the network's own."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.evidence: dict[int, int] = dict(network.evidence)

    @cached_property
    def nodes(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.network.names)}

    @cached_property
    def _folded_nodes(self) -> dict[str, list[int]]:
        folded: dict[str, list[int]] = {}
        for node, name in enumerate(self.network.names):
            folded.setdefault(fold(name), []).append(node)
        return folded

    def match_node(self, name: str) -> int | None:
        """The node of this name, or the only one that differs in case or outer spaces."""
        if name in self.nodes:
            return self.nodes[name]
        near = self._folded_nodes.get(fold(name), [])
        return near[0] if len(near) == 1 else None

    def match_state(self, node: int, text: str) -> int | None:
        """The state of this name, or the only one that differs in case or outer spaces."""
        states = self.network.states[node]
        if text in states:
            return states.index(text)
        near = [at for at, state in enumerate(states) if fold(state) == fold(text)]
        return near[0] if len(near) == 1 else None

    def find_node(self, name: str) -> int:
        """`match_node`, or an error that suggests the nearest name."""
        node = self.match_node(name)
        if node is None:
            names = self.network.names
            hint = suggestion(name, names) or f" Its nodes are {listing(names)}."
            raise InputError(f"{self.network.source} has no node {name!r}.{hint}")
        return node

    def find_state(self, node: int, text: str) -> int:
        """`match_state`, or an error that suggests the nearest name."""
        state = self.match_state(node, text)
        if state is None:
            name, states = self.network.names[node], self.network.states[node]
            raise InputError(
                f"node {name!r} has no state {text!r}.{suggestion(text, states)} "
                f"Its states are {listing(states, 20)}."
            )
        return state

    def observe_name(self, name: str, state: object) -> None:
        node = self.find_node(name)
        text = str(state) if str(state) in self.network.states[node] else value_text(state)
        self.observe(node, self.find_state(node, text))

    def observe_pair(self, pair: str) -> None:
        """Observe `NAME=STATE`. Either side may hold `=`: the cut is where both are known."""
        cuts = [(pair[:at], pair[at + 1 :]) for at, sign in enumerate(pair) if sign == "="]
        cuts += [(name.strip(), state.strip()) for name, state in cuts]
        named, known = [], []
        for name, state in cuts:
            if (node := self.match_node(name)) is not None:
                named.append((name, state))
                if self.match_state(node, state) is not None:
                    known.append((name, state))
        self.observe_name(*(known or named or cuts)[0])

    def observe(self, node: int, state: int) -> None:
        if not 0 <= node < len(self.network.names):
            raise InputError(
                f"{self.network.source} has no node {node}. "
                f"Number its nodes from 0 to {len(self.network.names) - 1}."
            )
        name, states = self.network.names[node], self.network.states[node]
        if not 0 <= state < len(states):
            raise InputError(
                f"node {name!r} has no state {state}. "
                f"Number its states from 0 to {len(states) - 1}."
            )
        earlier = self.evidence.setdefault(node, state)
        if earlier != state:
            own = node in self.network.evidence
            raise InputError(
                f"node {name!r} is observed as both {states[earlier]!r} and {states[state]!r}. "
                + ("The first is part of the network: drop the second." if own else "Keep one.")
            )
