from itertools import pairwise

import pytest

from tests.reference.networks import make_network, optimum, random_evidence, random_network
from tests.reference.search import INITIALIZERS, OPERATORS, Reference

# FS always starts at (0, 0, 0), and each MG step sets one more node to 1. AG gains only at node 0.
LADDER = make_network(
    [((0,), [1, 1e-12]), ((1,), [1, 1e-12]), ((2,), [1, 1e-12])]
    + [((node, 3 + node), [[1, 1e-20], [0, 0.1**node]]) for node in range(3)],
    directed=True,
)
RUNGS = {3: 1, 4: 1, 5: 1}
TOP = LADDER.utility((1,) * 6)


def climb(**settings):
    return Reference(LADDER, RUNGS, **({"init": {"FS": 1}, "search": {"MG": 1}} | settings)).run(0)


def test_a_successful_run():
    run = climb(target=TOP, max_flips=3)
    assert [x[:3] for x in run.trace] == [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)]
    assert (run.success, run.flips, run.operations) == (True, 3, 4)
    assert (run.tries, run.best) == ([("succeeded", 3)], (1,) * 6)


@pytest.mark.parametrize(
    ("settings", "tries"),
    [
        ({"target": -1000, "max_flips": 0}, [("succeeded", 0)]),
        ({"max_flips": 0, "max_tries": 2}, [("cut_off", 0)] * 2),
        ({"max_run_flips": 0}, [("cut_off", 0)]),
        ({"max_flips": 2, "max_run_flips": 4}, [("cut_off", 2)] * 2),
        ({"max_flips": 2, "max_run_flips": 3}, [("cut_off", 2), ("cut_off", 1)]),
        ({"give_up": True, "target": TOP}, [("succeeded", 3)]),
        ({"give_up": True, "max_run_flips": 6}, [("gave_up", 3), ("cut_off", 3)]),
        ({"give_up": True, "max_tries": 2, "search": {"AG": 1}}, [("gave_up", 1)] * 2),
    ],
)
def test_how_tries_end(settings, tries):
    run = climb(**settings)
    assert run.tries == tries
    assert run.success == (tries[-1][0] == "succeeded")
    assert run.flips == sum(flips for _, flips in tries) == run.operations - len(tries)


def test_gibbs_turns_start_again_at_each_try():
    run = climb(search={"SS": 1}, max_flips=2, max_tries=2)
    assert [x[:3] for x in run.trace] == [(0, 0, 0), (1, 0, 0), (1, 1, 0)] * 2


def test_steps_count_without_free_nodes():
    evidence, search = dict.fromkeys(range(6), 1), dict.fromkeys(OPERATORS, 1)
    run = Reference(LADDER, evidence, init={"UN": 1}, search=search, max_run_flips=9).run(0)
    assert (run.flips, run.trace) == (9, [(1,) * 6] * 10)


def test_the_best_is_the_first_of_equals():
    flat = make_network([((0,), [1] * 9)])
    run = Reference(flat, {}, init={"UN": 1}, search={"NU": 1}, max_run_flips=1).run(0)
    assert run.best == run.trace[0] != run.trace[1]


@pytest.mark.parametrize("utility", ["additive", "multiplicative"])
@pytest.mark.parametrize("directed", [True, False])
def test_runs_on_awkward_networks(utility, directed):
    magnitudes = None if directed else (1e-300, 1e24)
    for seed in range(20):
        network = random_network(
            seed, states=(1, 3), zeros=0.15, directed=directed, magnitudes=magnitudes
        )
        evidence = random_evidence(network, seed, 0.2)
        target, _ = optimum(network, evidence, utility)
        run = Reference(
            network,
            evidence,
            init=dict.fromkeys(INITIALIZERS if directed else ["UN"], 1),
            search=dict.fromkeys(OPERATORS, 1),
            utility=utility,
            target=target,
            max_run_flips=60,
            seed=seed,
        ).run(seed)
        values = [network.utility(x, additive=utility == "additive") for x in run.trace]
        assert values[run.trace.index(run.best)] == pytest.approx(max(values))
        assert not run.success or values[-1] == pytest.approx(target, rel=1e-12, abs=1e-6)
        assert all(value < target for value in values[:-1]) or target == float("-inf")
        assert all(x[node] == state for x in run.trace for node, state in evidence.items())
        for before, after in pairwise(run.trace):
            assert sum(a != b for a, b in zip(before, after, strict=True)) <= 1
