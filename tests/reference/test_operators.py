import pytest

from tests.reference.networks import make_network
from tests.reference.philox import Words
from tests.reference.sampling import assert_distribution
from tests.reference.search import Reference

# Each node has one table, and starts in state 0. Weights are keyed by the explanation reached.
CASES = {
    "NU is uniform over nodes": ("NU", [[1, 9], [1, 2, 3]], {"10": 2, "01": 1, "02": 1}),
    "AG ties by candidate": ("AG", [[0.1, 0.3], [0.3, 0.5, 0.5]], {"10": 1, "01": 1, "02": 1}),
    "AG may lose": ("AG", [[0.2, 0.1], [0.9, 0.6]], {"10": 1}),
    "AG is never forced": ("AG", [[0, 0.1], [0.1, 0.9]], {"01": 1}),
    "AN weighs positive gains": ("AN", [[0.4, 0.5], [0.2, 0.1, 0.5]], {"10": 1, "02": 3}),
    "AN falls back on NU": ("AN", [[2, 2], [3, 2, 1]], {"10": 2, "01": 1, "02": 1}),
    "MG ties by candidate": ("MG", [[0.1, 0.3], [0.3, 0.9, 0.9]], {"10": 1, "01": 1, "02": 1}),
    "MG may lose": ("MG", [[0.2, 0.1], [0.9, 0.6, 0]], {"01": 1}),
    "MG takes 0/0 as 1": ("MG", [[0, 0], [0.9, 0.8]], {"10": 1}),
    "MG ties nil gains": ("MG", [[1, 0], [1, 0, 0]], {"10": 1, "01": 1, "02": 1}),
    "MG takes the first forced": ("MG", [[1, 99], [0, 0, 1, 9], [0, 99]], {"020": 1}),
    "MN takes the first forced": ("MN", [[1, 99], [0, 0, 1, 9], [0, 99]], {"020": 1}),
    "MN weighs losses too": ("MN", [[3, 2], [2, 1, 0, 5]], {"10": 4, "01": 3, "03": 15}),
    "MN takes 0/0 as 1": ("MN", [[0, 0], [1, 3], [1, 0]], {"100": 1, "010": 3}),
    "MN weighs tiny gains": ("MN", [[1, 1e-300], [1, 3e-300]], {"10": 1, "01": 3}),
    "MN falls back on NU": ("MN", [[1, 0], [1, 0, 0]], {"10": 2, "01": 1, "02": 1}),
    "SS may stay": ("SS", [[1], [1, 0, 3, 6], [1, 1]], {"000": 1, "020": 3, "030": 6}),
    "SS is uniform over zeros": ("SS", [[0, 0, 0], [1, 9]], {"00": 1, "10": 1, "20": 1}),
}


@pytest.mark.parametrize("case", CASES)
def test_one_step(case):
    name, rows, weights = CASES[case]
    network = make_network([((node,), row) for node, row in enumerate(rows)])
    reference = Reference(network, {}, init={"UN": 1}, search={name: 1})
    steps = [reference.step((0,) * len(rows), 0, Words(1, run, 1)) for run in range(600)]
    assert_distribution(["".join(map(str, explanation)) for explanation, _ in steps], weights)
