"""The exact chain from the definitions, in fractions: no scores, no sparse matrices."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np


def normalized(weights):
    total = sum(weights.values())
    return {key: Fraction(weight) / total for key, weight in weights.items() if weight}


class PlainChain:
    """For networks whose entries are short decimals, and a state of (SS's turn, explanation)."""

    def __init__(self, network, evidence, search, *, additive=False, give_up=False):
        self.network, self.give_up = network, give_up
        domains = [
            [evidence[u]] if u in evidence else range(len(s)) for u, s in enumerate(network.states)
        ]
        self.free = [u for u, domain in enumerate(domains) if len(domain) > 1]
        self.explanations = list(product(*domains))
        self.entries = {
            x: [Fraction(str(v)) for v in network.entries(x)] for x in self.explanations
        }
        utility = {x: (sum if additive else math.prod)(e) for x, e in self.entries.items()}
        turns = len(self.free) if "SS" in search else 1
        states = list(product(range(turns), self.explanations))
        index, best = {state: i for i, state in enumerate(states)}, max(utility.values())
        self.optimal = np.array([utility[x] == best for _, x in states])
        self.moves = np.zeros((len(states), len(states)))
        for (turn, x), name in product(states, search):
            if utility[x] < best:
                following = (turn + (name == "SS")) % turns
                for y, chance in self.step(name, x, self.free[turn]).items():
                    self.moves[index[turn, x], index[following, y]] += search[name] * chance

    def blanket(self, x, node):
        tables = zip(self.entries[x], self.network.tables, strict=True)
        return [entry for entry, table in tables if node in table.scope]

    def others(self, x, node):
        states = range(len(self.network.states[node]))
        return [(*x[:node], s, *x[node + 1 :]) for s in states if s != x[node]]

    def step(self, name, x, turn):
        noise = {
            y: Fraction(1, len(self.others(x, u))) for u in self.free for y in self.others(x, u)
        }
        if name == "NU":
            return normalized(noise)
        if name == "SS":
            weights = {y: math.prod(self.blanket(y, turn)) for y in [x, *self.others(x, turn)]}
            return normalized(weights) or normalized(dict.fromkeys(weights, 1))
        gains = defaultdict(int)
        for node in self.free:
            for y in self.others(x, node):
                old, new = self.blanket(x, node), self.blanket(y, node)
                if name[0] == "A":
                    gains[y] = sum(new) - sum(old)
                elif all(new) and not all(old):
                    return {y: 1}
                else:
                    gains[y] = math.prod(new) / math.prod(old) if all(old) else 1
        best = max(gains.values())
        if self.give_up and best <= (name[0] == "M"):
            return {}
        if name[1] == "G":
            return normalized({y: gain == best for y, gain in gains.items()})
        return normalized({y: max(gain, 0) for y, gain in gains.items()}) or normalized(noise)

    def uniform_start(self):
        size = len(self.explanations)
        return np.pad(np.full(size, 1 / size), (0, len(self.moves) - size))

    def first_passage_times(self):
        return np.linalg.solve(np.eye(len(self.moves)) - self.moves, 1.0 - self.optimal)

    def run_means(self, max_flips):
        there, flips = self.uniform_start(), 0
        success = there @ self.optimal
        for _ in range(max_flips):
            there = there @ self.moves
            flips, success = flips + there.sum(), success + there @ self.optimal
        return flips / success, (1 + flips) / success
