import csv
import math

import pytest

from sgs_jit import ImpossibleEvidenceError
from sgs_jit.compile.problem import condition
from sgs_jit.exact.elimination import find_optimum
from sgs_jit.formats.load import load_evidence, load_network
from tests.reference.networks import make_network, optimum, random_evidence, random_network

MEMORY = 400_000_000


@pytest.mark.parametrize("utility", ["multiplicative", "additive"])
@pytest.mark.parametrize("directed", [True, False])
def test_agrees_with_enumeration(utility, directed):
    outcomes = set()
    for seed in range(60):
        network = random_network(
            seed, nodes=6, states=(1, 4), parents=3, zeros=0.3, directed=directed
        )
        evidence = random_evidence(network, seed, 0.3)
        expected, _ = optimum(network, evidence, utility)
        arguments = {"additive": utility == "additive", "memory": MEMORY}
        outcomes.add(math.isfinite(expected))
        if expected == -math.inf:
            with pytest.raises(ImpossibleEvidenceError, match="impossible"):
                find_optimum(condition(network, evidence), **arguments)
        else:
            found = find_optimum(condition(network, evidence), **arguments)
            assert found.utility == pytest.approx(expected, abs=1e-12)
            assert all(found.explanation[node] == state for node, state in evidence.items())
    assert outcomes == ({True} if utility == "additive" else {True, False})


def test_a_contradiction_that_no_single_table_shows():
    differ = [[0, 1], [1, 0]]
    triangle = make_network([((0, 1), differ), ((1, 2), differ), ((0, 2), differ)])
    with pytest.raises(ImpossibleEvidenceError):
        find_optimum(condition(triangle, {}), additive=False, memory=MEMORY)


def test_declines_what_does_not_fit():
    clique = [((a, b), [[2, 1], [1, 3]]) for a in range(16) for b in range(a)]
    problem = condition(make_network(clique), {})
    assert find_optimum(problem, additive=False, memory=100_000) is None
    assert find_optimum(problem, additive=False, memory=1_000_000).explanation == [1] * 16


@pytest.mark.parametrize("name", ["water", "mildew", "munin1", "munin2"])
def test_proves_the_papers_networks(shared, name):
    folder = shared / "networks"
    with open(folder / "optima.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["model"] == f"bif/{name}.bif.gz"]
    network = load_network(folder / rows[0]["model"])
    for row in rows[:2]:
        evidence = load_evidence(network, folder / row["evidence"] if row["evidence"] else None)
        found = find_optimum(condition(network, evidence), additive=False, memory=MEMORY)
        assert found.utility == pytest.approx(float(row["ln_optimum"]), abs=1e-9)
