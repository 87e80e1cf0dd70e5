"""A network cut down to its evidence (docs/arithmetic.md, "Nodes and tables")."""

from itertools import product


class Problem:
    """Each table is a dict from its scope's states to an entry, in table order.

    States keep their declared indices, so a fixed node's domain is its one state.
    """

    def __init__(self, network, evidence):
        self.directed = network.directed
        self.nodes = range(len(network.states))
        self.domains = [
            [evidence[node]] if node in evidence else list(range(len(network.states[node])))
            for node in self.nodes
        ]
        self.free = [node for node in self.nodes if len(self.domains[node]) > 1]
        self.scopes = [table.scope for table in network.tables]
        self.tables = [
            {key: float(values[key]) for key in product(*(self.domains[node] for node in scope))}
            for scope, values in network.tables
        ]
        self.blankets = {
            node: [t for t, scope in enumerate(self.scopes) if node in scope] for node in self.free
        }

    def key(self, t, explanation):
        """Where an explanation falls in table t."""
        return tuple(explanation[node] for node in self.scopes[t])

    def others(self, node, explanation):
        return [state for state in self.domains[node] if state != explanation[node]]

    def candidates(self, explanation):
        return [(node, state) for node in self.free for state in self.others(node, explanation)]

    def parents(self, node):
        return sorted(self.scopes[node][:-1])

    def children(self, node):
        return [child for child in self.nodes if node in self.scopes[child][:-1]]


def changed(explanation, node, state):
    return (*explanation[:node], state, *explanation[node + 1 :])
