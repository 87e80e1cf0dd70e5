import math
import random

import pytest

from tests.reference.networks import make_network
from tests.reference.problem import Problem
from tests.reference.scores import (
    FORCED,
    NIL,
    Gains,
    Utility,
    additive_digits,
    log_scale,
    log_score,
    mantissa,
    weight,
)


def one_node(*rows):
    return Problem(make_network([((0,), row) for row in rows]), {})


def test_mantissa_error():
    for f in [*range(0, 2**32, 2**18 + 1), 2**32 - 1]:
        assert 2**31 <= mantissa(f, 32) < 2**32
        assert abs(mantissa(f, 32) / 2 ** (31 + f / 2**32) - 1) < 4e-9


@pytest.mark.parametrize("precision", [20, 32])
def test_weight_is_a_power_of_two(precision):
    for log in (3, 2.75, 0, -0.25, -6.5):
        found = weight(int(log * 2**precision), 3, precision)
        assert found == pytest.approx(2 ** (28 + log), rel=4e-9, abs=1)
    assert weight(NIL, 0, precision) == 0


@pytest.mark.parametrize("precision", [20, 32])
def test_equal_products_tie(precision):
    sums = {}
    for a in range(1, 101):
        for b in range(a, 101):
            total = log_score(a / 100, precision) + log_score(b / 100, precision)
            assert sums.setdefault(a * b, total) == total
    assert len(set(sums.values())) == len(sums)


def test_log_score_is_near_the_log():
    rng = random.Random(1)
    for entry in [5e-324, 1.0, 1.7e308, *(10 ** rng.uniform(-300, 24) for _ in range(200))]:
        roundings = abs(math.log10(entry)) + 40  # half a unit for each prime, one for each ten
        assert abs(log_score(entry, 32) - math.log2(entry) * 2**32) < roundings


def test_log_scale():
    table = {(0,): 0.0, (1,): 2.0**-1000}  # its span is 1,000
    assert log_scale([[table]]) == (32, 2**43)
    assert log_scale([[table] * 1024]) == (29, 2**50)


@pytest.mark.parametrize(
    ("row", "d"),
    [([0.5, 1], 9), ([1, 107], 7), ([1, 108], 13), ([1e-9, 1], 15), ([1, 1e24], -9), ([0, 0], 300)],
)
def test_additive_digits(row, d):
    assert additive_digits(one_node(row)) == d


def test_equal_sums_tie():
    assert Gains(one_node([0.1, 0.3], [0.2, 0.0])).additive((0,), 0, 1) == 0


def test_multiplicative_gains_with_zeros():
    gain = Gains(one_node([0.25, 0.5, 0, 0], [1, 1, 1, 0])).multiplicative
    assert gain((0,), 0, 1) == 2**32
    assert gain((0,), 0, 2) == gain((0,), 0, 3) == NIL
    assert gain((3,), 0, 2) == gain((2,), 0, 3) == 0
    assert gain((3,), 0, 0) == FORCED


@pytest.mark.parametrize(("kind", "value"), [("additive", 0.9), ("multiplicative", math.log(0.14))])
@pytest.mark.parametrize(("excess", "met"), [(0, True), (0.999e-6, True), (1.001e-6, False)])
def test_target_tolerance(kind, value, excess, met):
    utility = Utility(one_node([0.3, 0.7], [0.1, 0.2]), kind, value + excess)
    assert utility.meets_target(utility.rank((1,))) == met


def test_fewer_zeros_rank_higher_and_no_zero_meets_a_target():
    utility = Utility(one_node([0, 0, 1e-9], [0, 1e-3, 1e-9]), "multiplicative", -1e9)
    ranks = [utility.rank((state,)) for state in range(3)]
    assert ranks[0] < ranks[1] < ranks[2]
    assert [utility.meets_target(rank) for rank in ranks] == [False, False, True]
