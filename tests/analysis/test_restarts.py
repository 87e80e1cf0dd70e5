import math

import numpy as np
import pytest
from scipy import stats

import sgs_jit
from bench.common import TABLE_5
from sgs_jit.analysis.restarts import restart_curve
from tests.analysis import simulated


def plain_cost(lengths, succeeded, cutoff, start):
    wins = np.mean(succeeded & (lengths <= cutoff))
    return (start + np.minimum(lengths, cutoff).mean()) / wins if wins else math.inf


@pytest.mark.parametrize("start", [1, 40])
def test_every_cutoff_costs_what_the_theorem_says(start):
    generator = np.random.default_rng(1)
    lengths, gave_up = 2 + simulated.draw("lognormal", 300, generator), generator.geometric(0.1, 99)
    curve = restart_curve(simulated.outcomes(lengths, 400, gave_up), start, 0.5)
    every, succeeded = np.append(lengths, gave_up), np.arange(399) < 300
    plain = [plain_cost(every, succeeded, cutoff, start) / 2 for cutoff in range(401)]
    assert curve.at(range(401)) == pytest.approx(plain)
    assert (curve.best_max_flips, curve.best.value) == (np.argmin(plain), pytest.approx(min(plain)))
    with pytest.raises(sgs_jit.InputError, match="0 to 400"):
        curve.at(401)


def test_the_interval_and_the_range_hold_the_truth():
    steps = np.arange(201)
    survival = 0.15 * 0.8**steps + 0.85 * 0.998**steps
    costs = (1 + np.cumsum(survival) - survival)[1:] / (1 - survival[1:])
    generator, repeats = np.random.default_rng(2), 40
    covered = contained = 0
    for _ in range(repeats):
        curve = restart_curve(
            simulated.outcomes(simulated.draw("geometric2", 2000, generator), 200), 1
        )
        covered += curve.best.low <= costs[curve.best_max_flips - 1] <= curve.best.high
        first, last = curve.indistinguishable
        contained += first <= 1 + np.argmin(costs) <= last < 20
        assert not curve.at_edge
    assert min(covered, contained) >= stats.binom.ppf(1e-3, repeats, 0.95)


def test_a_best_cutoff_at_the_edge_is_flagged():
    lengths = np.random.default_rng(3).poisson(100, 5000)
    cut, whole = (restart_curve(simulated.outcomes(lengths, m), 1) for m in (95, 1000))
    assert (cut.best_max_flips, cut.at_edge, cut.indistinguishable) == (95, True, (95, None))
    assert (whole.at_edge, whole.indistinguishable[1]) == (False, None)


def test_one_lucky_try_does_not_decide():
    lengths = np.append(0, np.random.default_rng(4).poisson(5000, 200))
    curve = restart_curve(simulated.outcomes(lengths), 1)
    assert curve.best_max_flips == 0
    assert curve.best.high > 5000 and curve.safer_max_flips > 5000


@pytest.mark.parametrize("name", ["water", "munin1", "bpart"])
def test_a_fresh_sample_costs_what_was_predicted(name, request):
    network, settings = "bpart:v=30,c=102,seed=1", {"init": "UN", "search": "AG=0.9,NU=0.1"}
    if name in TABLE_5:
        network = next(request.getfixturevalue("shared").rglob(f"{name}.bif.gz"))
        settings = TABLE_5[name]
    settings = settings | {"runs": 3000, "progress": False}
    first = sgs_jit.sample(network, **settings | {"max_flips": 100}, seed=1)
    curve = sgs_jit.analyze(first).restart
    assert curve.best_max_flips == first.restart.best_max_flips
    settings |= {"max_flips": curve.best_max_flips, "target": first.target}
    fresh = sgs_jit.sample(network, **settings, seed=2)
    error = math.hypot(curve.standard_error, fresh.mean_operations_se)
    assert abs(fresh.mean_operations - curve.best.value) < 4 * error


@pytest.mark.filterwarnings("error")
def test_a_very_heavy_tail_gives_limits_without_a_warning():
    lengths = (np.random.default_rng(1).pareto(0.3, 300) * 1e3).clip(0, 2**47).astype(np.int64)
    curve = restart_curve(simulated.outcomes(lengths, 2**47), 1)
    assert (curve.low <= curve.costs).all() and (curve.costs <= curve.high).all()
    assert curve.best.high < math.inf
