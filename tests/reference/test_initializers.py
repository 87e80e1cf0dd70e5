import pytest

from tests.reference.initializers import backward_dp, forward_dp, forward_sample, uniform
from tests.reference.networks import make_network, optimum, random_tree
from tests.reference.philox import Words
from tests.reference.problem import Problem
from tests.reference.sampling import assert_distribution


def starts(initializer, tables, evidence, count=400):
    problem = Problem(make_network(tables, directed=True), evidence)
    return [initializer(problem, Words(2, run, 0)) for run in range(count)]


def test_uniform_keeps_evidence():
    tables = [((0,), [0.1, 0.9]), ((1,), [1, 0]), ((2,), [1, 0, 0])]
    expected = {(a, 1, c): 1 for a in range(2) for c in range(3)}
    assert_distribution(starts(uniform, tables, {1: 1}), expected)


def test_forward_sample_draws_parents_first_and_ignores_observed_children():
    tables = [((1, 0), [[0, 2], [0, 0]]), ((1,), [0.2, 0.8]), ((1, 2), [[0, 1], [1, 0]])]
    expected = {(1, 0, 1): 0.2, (0, 1, 1): 0.4, (1, 1, 1): 0.4}
    assert_distribution(starts(forward_sample, tables, {2: 1}), expected)


@pytest.mark.parametrize(("initializer", "one"), [(forward_dp, "root"), (backward_dp, "leaf")])
@pytest.mark.parametrize(("zeros", "digits"), [(0, None), (0, 1), (0.4, 1)])
def test_trees_are_solved_exactly(initializer, one, zeros, digits):
    for seed in range(30):
        tree = random_tree(seed, nodes=7, states=(1, 3), zeros=zeros, digits=digits, one=one)
        found = initializer(Problem(tree, {}), Words(seed, 0, 0))
        assert tree.utility(found) == pytest.approx(optimum(tree, {}, "multiplicative")[0])


@pytest.mark.parametrize(("initializer", "share"), [(forward_dp, 2), (backward_dp, 1)])
def test_ties_are_uniform_node_by_node_from_the_start(initializer, share):
    tables = [((0,), [0.5, 0.5]), ((0, 1), [[0.5, 0, 0.5], [0.25, 0.5, 0.25]])]
    assert_distribution(starts(initializer, tables, {}), {(0, 0): 1, (0, 2): 1, (1, 1): share})


def test_forward_maximises_out_a_later_root_and_keeps_an_earlier_one():
    # Whichever root is first owns the observed leaf and takes state 1; the other sees only a prior.
    leaf = [[[0.9, 0.1], [0.9, 0.1]], [[0.9, 0.1], [0.1, 0.9]]]
    tables = [((0,), [0.6, 0.4]), ((1,), [0.6, 0.4]), ((0, 1, 2), leaf)]
    assert_distribution(starts(forward_dp, tables, {2: 1}), {(1, 0, 1): 1, (0, 1, 1): 1})


def test_backward_conditions_on_an_earlier_tree():
    # The first leaf sets the root as it prefers, and the second follows the root.
    tables = [((0,), [0.5, 0.5]), ((0, 1), [[0.9, 0.1], [0.4, 0.6]])]
    tables.append(((0, 2), [[0.6, 0.4], [0.1, 0.9]]))
    assert_distribution(starts(backward_dp, tables, {}), {(0, 0, 0): 1, (1, 1, 1): 1})


@pytest.mark.parametrize("initializer", [forward_dp, backward_dp])
def test_an_unavoidable_zero_leaves_the_rest_optimal(initializer):
    tables = [((0,), [0.2, 0.4, 0.4]), ((0, 1), [[1, 0]] * 3)]
    assert_distribution(starts(initializer, tables, {1: 1}), {(1, 1): 1, (2, 1): 1})
