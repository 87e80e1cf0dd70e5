import math
from graphlib import TopologicalSorter

import numpy as np
import pytest

from tests.reference.networks import make_network, optimum, random_network, random_tree


def test_a_seed_fixes_the_network():
    first, again, other = (repr(random_network(seed).tables) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("digits", [1, None])
def test_bayesian_networks_are_valid_and_awkward(digits):
    networks = [random_network(seed, states=(1, 3), zeros=0.3, digits=digits) for seed in range(20)]
    for network in networks:
        order = TopologicalSorter({scope[-1]: scope[:-1] for scope, _ in network.tables})
        assert sorted(order.static_order()) == [scope[-1] for scope, _ in network.tables]
    tables = [table for network in networks for table in network.tables]
    assert {round(total, 12) for _, values in tables for total in values.sum(-1).flat} == {0, 1}
    assert any(len(scope) == 3 and scope[0] > scope[1] > scope[2] for scope, _ in tables)
    assert any(values.shape[-1] == 1 for _, values in tables)


def test_markov_networks_are_awkward():
    networks = [random_network(s, directed=False, magnitudes=(1e-300, 1e24)) for s in range(20)]
    tables = [table for network in networks for table in network.tables]
    entries = np.concatenate([values.ravel() for _, values in tables])
    assert 1e-300 <= entries.min() < 1e-280 and 1e10 < entries.max() <= 1e24
    assert any(not scope for scope, _ in tables)
    assert any(len({u for scope, _ in n.tables for u in scope}) < len(n.names) for n in networks)


def test_trees_have_one_root_or_one_leaf():
    for seed in range(10):
        tables = random_tree(seed, nodes=8, one="root").tables
        assert sorted(len(scope) for scope, _ in tables) == [1] + [2] * 7
        parents = [
            u for scope, _ in random_tree(seed, nodes=8, one="leaf").tables for u in scope[:-1]
        ]
        assert len(parents) == len(set(parents)) == 7


def test_optimum():
    network = make_network([((0,), [0.5, 1.5]), ((0, 1), [[1, 2], [0, 0.6]])])
    assert optimum(network, {}, "additive") == (2.5, (0, 1))
    assert optimum(network, {1: 0}, "multiplicative") == (math.log(0.5), (0, 0))
    assert optimum(network, {0: 1, 1: 0}, "multiplicative") == (-math.inf, (1, 0))
