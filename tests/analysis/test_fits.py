import math

import numpy as np
import pytest
from scipy import stats

from sgs_jit.analysis.fits import fit_all, fit_law
from tests.analysis import simulated
from tests.analysis.simulated import TRUTH


def assert_recovers(fit, truth):
    """Within four standard errors: twice the distance to the interval's end."""
    assert set(fit.parameters) == set(truth)
    for name, (value, low, high) in fit.parameters.items():
        assert 2 * low - value <= truth[name] <= 2 * high - value, name
        assert high - low < truth[name], name


@pytest.mark.parametrize("censoring", [0, 0.8])
@pytest.mark.parametrize("law", TRUTH)
def test_a_law_is_recovered(law, censoring):
    lengths = simulated.draw(law, 50_000, np.random.default_rng(1))
    tries = simulated.outcomes(lengths, simulated.cutoff_for(law, censoring))
    fit = fit_law(tries, law, 1, threshold=simulated.PARETO_THRESHOLD if law == "pareto" else None)
    assert_recovers(fit, TRUTH[law])
    assert fit.chi_square.p_value > 1e-3


@pytest.mark.parametrize("gave_up", [0, 5000])
def test_a_mass_at_zero_and_a_share_that_never_succeeds_are_found(gave_up):
    generator = np.random.default_rng(2)
    lengths = simulated.draw("weibull", 15_000, generator, zero=0.1, never=0.2)
    fit = fit_law(simulated.outcomes(lengths, 2000, generator.poisson(30, gave_up)), "weibull", 1)
    kept = 15_000 / (15_000 + gave_up)
    assert_recovers(fit, TRUTH["weibull"] | {"zero": 0.1 * kept, "never": 1 - 0.8 * kept})


def test_the_geometric_fit_has_its_closed_form():
    generator = np.random.default_rng(3)
    lengths, cutoffs = generator.geometric(0.1, (2, 1000))
    fit = fit_law(simulated.outcomes(lengths, cutoffs), "geometric", 1)
    wins, trials = (lengths <= cutoffs).sum(), np.minimum(lengths, cutoffs).sum()
    p = wins / trials
    assert fit.parameters["p"].value == pytest.approx(p, rel=1e-5)
    assert fit.aic == pytest.approx(2 - 2 * (wins * math.log(p) + (trials - wins) * math.log1p(-p)))
    width = fit.parameters["p"].high - fit.parameters["p"].low
    assert width == pytest.approx(2 * 1.96 * math.sqrt(p * (1 - p) / trials), rel=0.01)


def test_intervals_cover_and_the_test_keeps_its_size_under_random_censoring():
    generator, repeats = np.random.default_rng(4), 60
    covered = accepted = 0
    for _ in range(repeats):
        lengths = simulated.draw("lognormal", 2000, generator)
        tries = simulated.outcomes(lengths, generator.geometric(0.003, 2000))
        fit = fit_law(tries, "lognormal", 1, never=False)
        covered += fit.parameters["sigma"].low <= 1.5 <= fit.parameters["sigma"].high
        accepted += fit.chi_square.p_value > 0.05
    assert min(covered, accepted) >= stats.binom.ppf(1e-3, repeats, 0.95)


def test_aic_and_the_test_tell_the_true_law_from_the_others():
    lengths = simulated.draw("lognormal", 20_000, np.random.default_rng(5)) * 1000 - 500
    fits = fit_all(simulated.outcomes(lengths, 2_000_000), 1)
    assert next(iter(fits)) == "lognormal"
    assert fits["weibull"].delta_aic > 100 and fits["weibull"].chi_square.p_value < 1e-6
    assert fits["lognormal"].distance < fits["weibull"].distance


def test_a_mixture_that_collapses_is_rejected_with_its_one_component():
    lengths = 1 + np.random.default_rng(8).negative_binomial(3, 0.01, 300)
    fits = fit_all(simulated.outcomes(lengths), 1)
    assert fits["geometric2"].log_likelihood == pytest.approx(fits["geometric"].log_likelihood)
    assert fits["geometric2"].chi_square.p_value < 1e-6
    assert fits["geometric2"].curve.extrapolated[0]  # no try succeeded in one flip


def test_a_pareto_tail_is_found_above_another_body():
    generator = np.random.default_rng(6)
    lengths = np.append(generator.integers(0, 101, 7000), simulated.draw("pareto", 3000, generator))
    tries = simulated.outcomes(lengths, 5000)
    fit = fit_law(tries, "pareto", 1)
    assert_recovers(fit, TRUTH["pareto"])
    assert fit.threshold >= 100 and fit.delta_aic < -100
    succeeded, spent = tries.distribution().at(fit.curve.cutoffs[0])
    assert fit.curve.costs[0] == pytest.approx((1 + spent) / succeeded)


def test_a_fit_gives_its_own_restart_curve_and_marks_extrapolation():
    lengths = simulated.draw("lognormal", 5000, np.random.default_rng(7), zero=0.01)
    fit = fit_law(simulated.outcomes(lengths, 60, np.full(1000, 20)), "lognormal", 1, never=False)
    mu, sigma, zero, never = (estimate.value for estimate in fit.parameters.values())
    steps = np.arange(fit.curve.cutoffs[-1] + 1)
    running = (1 - zero - never) * stats.lognorm.sf(steps, sigma, scale=math.exp(mu))
    costs = 1 + np.cumsum(running) - running + never * np.minimum(steps, 20)
    costs /= 1 - never - running
    assert fit.curve.costs == pytest.approx(costs[fit.curve.cutoffs], rel=1e-4)
    assert (fit.curve.extrapolated == (fit.curve.cutoffs > 60)).all()
    assert (fit.curve.low < fit.curve.costs).all() and (fit.curve.costs < fit.curve.high).all()
    assert fit.share(100) == pytest.approx(1 - never - running[100])
