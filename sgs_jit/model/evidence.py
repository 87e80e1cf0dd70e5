"""Observations by name or index, checked against a network."""

from functools import cached_property

import numpy as np

from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.network import Network


class Observations:
    """Gathers `evidence`, beginning with the network's own."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.evidence: dict[int, int] = dict(network.evidence)

    @cached_property
    def nodes(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.network.names)}

    def observe_name(self, name: str, state: object) -> None:
        """Observe `str(state)`. A truth value also matches its spelling in another case."""
        if name not in self.nodes:
            names = self.network.names
            hint = suggestion(name, names) or f" Its nodes are {listing(names)}."
            raise InputError(f"{self.network.source} has no node {name!r}.{hint}")
        node, text = self.nodes[name], str(state)
        states = self.network.states[node]
        if text not in states and isinstance(state, bool | np.bool_):
            text = next((own for own in states if own.lower() == text.lower()), text)
        if text not in states:
            raise InputError(
                f"node {name!r} has no state {text!r}.{suggestion(text, states)} "
                f"Its states are {listing(states, 20)}."
            )
        self.observe(node, states.index(text))

    def observe_pair(self, pair: str) -> None:
        """Observe `NAME=STATE`. Either side may hold `=`: the cut is where both are known."""
        cuts = [(pair[:at], pair[at + 1 :]) for at, sign in enumerate(pair) if sign == "="]
        cuts += [(name.strip(), state.strip()) for name, state in cuts]
        named = [cut for cut in cuts if cut[0] in self.nodes]
        known = [cut for cut in named if cut[1] in self.network.states[self.nodes[cut[0]]]]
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
