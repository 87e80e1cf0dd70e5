"""What histograms of censored lengths say: means, quantiles and the best restart cutoff."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sgs_jit.results.histogram import Histogram, Histograms, Integers, add, upper_edges

Floats = NDArray[np.float64]


def mean_per_success(succeeded: Histogram, censored: Histogram) -> tuple[float, float | None]:
    """All the length spent over the successes, and its standard error by the delta method.

    Without censoring these are the plain mean and its error.
    """
    successes, runs = succeeded.count, succeeded.count + censored.count
    if successes == 0:
        return math.inf, None
    mean = (succeeded.total + censored.total) / successes
    if runs == 1:
        return mean, None
    squares = succeeded.counts @ (succeeded.lengths - mean) ** 2
    squares += censored.counts @ censored.lengths**2
    return mean, math.sqrt(squares * runs / (runs - 1)) / successes


@dataclass(frozen=True, eq=False)
class Distribution:
    """The Kaplan-Meier estimate of a length L, at the upper edge m of each occupied bin."""

    edges: Integers
    succeeded: Floats  # P(success and L <= m)
    spent: Floats  # E[min(L, m)]

    def quantile(self, share: float) -> int | None:
        """The least length by which this share has succeeded, or None if it was not seen to."""
        index = np.searchsorted(self.succeeded, share * (1 - 1e-12))
        return int(self.edges[index]) if index < len(self.edges) else None


def estimate_distribution(
    succeeded: Histogram, censored: Histogram, gave_up: Histogram | None = None
) -> Distribution:
    """A censored length might have gone on to succeed; one that gave up never will."""
    ended = add([succeeded, gave_up] if gave_up else [succeeded])
    every = add([ended, censored])
    at_risk = np.cumsum(every.counts[::-1])[::-1]

    def per_risk(histogram: Histogram, column: Integers) -> Floats:
        spread = np.zeros(len(every.bins))
        spread[np.searchsorted(every.bins, histogram.bins)] = column
        return spread / at_risk

    after = np.cumprod(1 - per_risk(ended, ended.counts))
    before = np.concatenate([[1.0], after])[:-1]
    edges = upper_edges(every.bins)
    return Distribution(
        edges,
        np.cumsum(before * per_risk(succeeded, succeeded.counts)),
        np.cumsum(before * per_risk(ended, ended.sums)) + edges * after,
    )


@dataclass(frozen=True)
class Restart:
    """The cutoff with the fewest expected operations per run, among those that were sampled.

    `at_edge` says that it lies in the last tenth of the range in which tries were cut off, so a
    longer cutoff may be better still.
    """

    best_max_flips: int | None
    expected_operations: float
    at_edge: bool


def best_restart(histograms: Histograms, max_flips: int | None) -> Restart:
    """Theorem 59 of Mengshoel, Roth and Wilkins, in the form that allows tries to give up."""
    succeeded, cut_off = histograms["tries_succeeded"], histograms["tries_cut_off"]
    if succeeded.count == 0:
        return Restart(None, math.inf, False)
    tries = estimate_distribution(succeeded, cut_off, histograms["tries_gave_up"])
    with np.errstate(divide="ignore"):
        operations = (1 + tries.spent) / tries.succeeded
    index = np.argmin(operations)
    cutoff = int(tries.edges[index])
    at_edge = bool(cut_off.count and cutoff >= 0.9 * cut_off.lengths[-1])
    if max_flips is not None:
        cutoff = min(cutoff, max_flips)
    return Restart(cutoff, float(operations[index]), at_edge)
