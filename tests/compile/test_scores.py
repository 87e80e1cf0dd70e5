import math
import random

import numpy as np
import pytest

from sgs_jit.compile.logarithms import factored_log2, fixed_log2
from sgs_jit.compile.scores import thresholds
from sgs_jit.results.settings import Settings
from tests.reference import scores as reference
from tests.reference.networks import make_network
from tests.support import compiled_for


def awkward_values():
    rng = random.Random(1)
    values = [5e-324, 1e-300, 1e200, 1.0, 0.5, 1 / 3, 0.9999999999995, 0.1234567890125, math.e]
    values += [10.0**k * (1 + tweak) for k in range(-30, 30) for tweak in (-1e-15, 0, 1e-15)]
    values += [math.exp(-k) for k in range(20)]
    values += [round(rng.random(), rng.randint(1, 13)) or 1.0 for _ in range(1000)]
    return values + [10 ** rng.uniform(-300, 24) for _ in range(1000)]


@pytest.mark.parametrize("bits", [18, 32])
def test_logarithms_equal_the_references(bits):
    values = awkward_values()
    assert fixed_log2(values, bits).tolist() == [reference.fixed_log2(v, bits) for v in values]
    scores = factored_log2(np.array(values), bits)
    assert scores.tolist() == [reference.log_score(v, bits) for v in values]


def test_equal_products_have_equal_sums():
    a, b, c = factored_log2(np.array([0.1, 0.9, 0.3]), 32)
    assert a + b == c + c


def test_thresholds_never_choose_a_zero_and_spread_a_row_of_zeros():
    top = 2**31 - 1
    assert thresholds(np.array([0, 0.25, 0, 0.25, 0])).tolist() == [
        -1,
        top // 2,
        top // 2,
        top,
        top,
    ]
    assert thresholds(np.zeros(2)).tolist() == [top // 2, top]


@pytest.mark.parametrize(
    ("tables", "dtype"),
    [
        ([((0,), [0.25, 0.75])], np.int32),
        ([((0,), [1e-9, 1.0])], np.int64),
        ([((0, leaf), [[0.5, 0.5], [0.1, 0.9]]) for leaf in range(1, 200)], np.int64),
    ],
)
def test_additive_scores_widen_when_32_bits_would_lose_digits(tables, dtype):
    settings = Settings(init={"UN": 1}, search={"AG": 1}, target=0)
    assert compiled_for(make_network(tables), {}, settings).tensors.additive.rows.dtype == dtype
