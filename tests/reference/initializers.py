"""The initializers (docs/arithmetic.md, "Initializers"). Each returns an explanation."""

from tests.reference.philox import below, category
from tests.reference.scores import log_scale, log_score


def uniform(problem, words):
    explanation = [domain[0] for domain in problem.domains]
    for j, node in enumerate(problem.free):
        explanation[node] = below(words.extra(j), len(problem.domains[node]))
    return tuple(explanation)


def forward_sample(problem, words):
    states = {node: problem.domains[node][0] for node in problem.nodes if node not in problem.free}
    while len(states) < len(problem.nodes):
        for j, node in enumerate(problem.free):
            parents = problem.scopes[node][:-1]
            if node not in states and all(parent in states for parent in parents):
                given = [states[parent] for parent in parents]
                row = [problem.tables[node][*given, state] for state in problem.domains[node]]
                states[node] = category(words.extra(j), row if any(row) else [1.0] * len(row))
    return tuple(states[node] for node in problem.nodes)


def forward_dp(problem, words):
    return Forest(problem, words, forward=True).solve()


def backward_dp(problem, words):
    return Forest(problem, words, forward=False).solve()


class Forest:
    """One initialization by FDP or BDP."""

    def __init__(self, problem, words, *, forward):
        self.problem, self.words, self.forward = problem, words, forward
        self.precision, self.penalty = log_scale([problem.tables])
        self.beliefs = [dict.fromkeys(domain, 0) for domain in problem.domains]
        self.tree_parent = {}  # of every visited node; None for a start
        self.solved = {}  # the states of earlier trees' nodes

    def solve(self):
        starts, *successors = self.shuffled_lists()
        for start in starts:
            tree = self.visit(start, successors)
            self.upward(tree)
            self.solved |= self.downward(tree)
        return tuple(self.solved[node] for node in self.problem.nodes)

    def shuffled_lists(self):
        """The starts, then each node's successors."""
        problem = self.problem
        parents = [problem.parents(node) for node in problem.nodes]
        children = [problem.children(node) for node in problem.nodes]
        before, after = (parents, children) if self.forward else (children, parents)
        lists = [[node for node in problem.nodes if not before[node]], *after]
        offset = 2 * len(problem.nodes)
        for items in lists:
            for i in range(len(items)):
                j = i + below(self.words.extra(offset + i), len(items) - i)
                items[i], items[j] = items[j], items[i]
            offset += len(items)
        return lists

    def visit(self, start, successors):
        """The nodes of the start's tree, in depth-first order."""
        tree, pending = [], [(start, None)]
        while pending:
            node, parent = pending.pop()
            if node not in self.tree_parent:
                self.tree_parent[node] = parent
                tree.append(node)
                pending += [(successor, node) for successor in reversed(successors[node])]
        return tree

    def inputs(self, node):
        if self.forward:
            return [node]
        return [other for other, parent in self.tree_parent.items() if parent == node]

    def output(self, node):
        return self.tree_parent[node] if self.forward else node

    def allowed(self, node, known):
        """(states, entry, value) for each entry of the node's table that agrees with `known`."""
        inputs, found = self.inputs(node), []
        for key, entry in self.problem.tables[node].items():
            states = dict(zip(self.problem.scopes[node], key, strict=True))
            if all(known[other] == state for other, state in states.items() if other in known):
                score = log_score(entry, self.precision) if entry > 0 else -self.penalty
                value = score + sum(self.beliefs[other][states[other]] for other in inputs)
                found.append((states, entry, value))
        return found

    def upward(self, tree):
        for node in reversed(tree):
            output = self.output(node)
            if output is not None:
                for state in self.problem.domains[output]:
                    entries = self.allowed(node, self.solved | {output: state})
                    self.beliefs[output][state] += max(value for _, _, value in entries)

    def downward(self, tree):
        chosen = {} if self.forward else {tree[0]: self.best_state(tree[0])}
        for node in tree:
            output = self.output(node)
            given = {} if output is None else {output: chosen[output]}
            entries = self.allowed(node, self.solved | given)
            most = max(value for _, _, value in entries)
            ties = [states for states, entry, value in entries if value == most and entry > 0]
            if ties:
                states = ties[below(self.words.extra(2 * node), len(ties))]
                chosen |= {other: states[other] for other in self.inputs(node)}
            else:
                chosen |= {other: self.best_state(other) for other in self.inputs(node)}
        return chosen

    def best_state(self, node):
        beliefs = self.beliefs[node]
        ties = [state for state, belief in beliefs.items() if belief == max(beliefs.values())]
        return ties[below(self.words.extra(2 * node + 1), len(ties))]
