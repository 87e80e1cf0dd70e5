"""Comparisons within sampling error."""

import math
import statistics
from collections import Counter

SIGMAS = 4.5  # a right answer fails one comparison in about 150,000


def assert_distribution(sample, weights):
    """The sample holds only keys of `weights`, each about in proportion to its weight."""
    counts, total = Counter(sample), sum(weights.values())
    assert counts.keys() <= weights.keys()
    for outcome, weight in weights.items():
        p = weight / total
        error = math.sqrt(len(sample) * p * (1 - p))
        assert abs(counts[outcome] - len(sample) * p) <= SIGMAS * error, (outcome, counts)


def assert_mean(sample, expected):
    error = statistics.stdev(sample) / math.sqrt(len(sample))
    assert abs(statistics.fmean(sample) - expected) <= SIGMAS * error
