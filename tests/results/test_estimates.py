import math

import numpy as np
import pytest
from scipy import stats

from sgs_jit import sample
from sgs_jit.results.estimates import best_restart, estimate_distribution, mean_per_success
from tests.support import histogram_of


def tries(succeeded, cut_off=(), gave_up=()):
    lengths = {"succeeded": succeeded, "cut_off": cut_off, "gave_up": gave_up}
    return {f"tries_{name}": histogram_of(values) for name, values in lengths.items()}


def test_without_censoring_the_mean_and_error_are_the_plain_ones():
    lengths = [0, 2, 2, 7, 30]
    found = mean_per_success(histogram_of(lengths), histogram_of([]))
    assert found == pytest.approx((np.mean(lengths), stats.sem(lengths)))


def test_the_error_with_censoring_matches_the_spread_of_repeats():
    rng, repeats = np.random.default_rng(1), 1000
    draws = rng.geometric(0.02, (repeats, 500))
    means, errors = np.transpose(
        [
            mean_per_success(histogram_of(d[d <= 30]), histogram_of([30] * sum(d > 30)))
            for d in draws
        ]
    )
    assert errors.mean() / means.std() == pytest.approx(1, abs=4.5 / math.sqrt(2 * repeats))


def test_degenerate_means():
    assert mean_per_success(histogram_of([]), histogram_of([5])) == (math.inf, None)
    assert mean_per_success(histogram_of([5]), histogram_of([])) == (5, None)


def test_the_distribution_is_kaplan_meiers():
    rng = np.random.default_rng(2)
    lengths, limits = rng.geometric(0.1, (2, 300))
    done, censored = lengths[lengths <= limits], limits[lengths > limits]
    found = estimate_distribution(histogram_of(done), histogram_of(censored))
    expected = stats.ecdf(stats.CensoredData(done, right=censored)).cdf
    assert found.succeeded == pytest.approx(expected.evaluate(found.edges))


def test_a_quantile_past_the_censoring_is_unknown():
    found = estimate_distribution(histogram_of([1, 2, 3]), histogram_of([3]))
    assert [found.quantile(share) for share in (0.25, 0.5, 0.75, 0.8)] == [1, 2, 3, None]


def test_theorem_59_by_hand():
    # Cutoff 2: (1 + (0 + 2 + 2 + 1 + 2 + 2) / 6) / (3 / 6) = 5. Cutoff 0 costs 6, and 9 costs 7.25.
    restart = best_restart(tries([0, 2, 2, 9], cut_off=[10], gave_up=[1]), 10)
    assert (restart.best_max_flips, restart.at_edge) == (2, False)
    assert restart.expected_operations == pytest.approx(5)


def test_a_best_cutoff_at_the_edge_is_flagged():
    assert best_restart(tries([9, 10], cut_off=[10]), 10).at_edge
    assert not best_restart(tries([9, 10]), 10).at_edge
    assert best_restart(tries([], cut_off=[10]), 10).best_max_flips is None


def test_the_predicted_cost_is_what_a_fresh_sample_pays():
    options = {"evidence": {"xray": "yes"}, "runs": 50_000}
    restart = sample("example:asia", max_flips=40, seed=1, **options).restart
    fresh = sample("example:asia", max_flips=restart.best_max_flips, seed=2, **options)
    # Fewer tries stand behind the prediction, so allow it twice the fresh sample's error.
    error = math.hypot(1, 2) * fresh.mean_operations_se
    assert abs(fresh.mean_operations - restart.expected_operations) < 4.5 * error
