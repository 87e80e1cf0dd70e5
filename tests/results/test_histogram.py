import math

import numpy as np

from sgs_jit import sample
from sgs_jit.results.histogram import add, add_all, digest, upper_edges
from sgs_kernels.layout import BINS, EXACT, UNLIMITED
from tests.support import histogram_of


def test_bins_are_exact_then_fine_and_cover_every_length():
    edges = upper_edges(np.arange(BINS))
    assert np.array_equal(edges[: EXACT + 1], np.arange(EXACT + 1))
    assert (np.diff(edges) > 0).all() and edges[-1] == UNLIMITED
    assert (edges[EXACT + 1 :] / edges[EXACT:-1] < 1.001).all()


def test_the_kernel_bins_long_runs_by_those_edges_and_keeps_exact_sums():
    for flips in EXACT, EXACT + 1, EXACT + 64, EXACT + 65, 2 * EXACT, 2 * EXACT + 1, 300_001:
        result = sample(
            "example:asia", search="NU", target=math.inf, max_flips=flips, max_tries=1, runs=2
        )
        found, expected = result.histograms["flips_censored"], histogram_of([flips, flips])
        assert found.bins.tolist() == expected.bins.tolist()
        assert found.total == result.total_flips == 2 * flips


def test_addition_equals_pooling():
    first, second = [0, 3, 3, 70_000], [3, 9, 70_001, 10**9]
    total, pooled = add([histogram_of(first), histogram_of(second)]), histogram_of(first + second)
    for column in "bins", "counts", "sums":
        assert np.array_equal(getattr(total, column), getattr(pooled, column))


def test_the_digest_tells_histograms_apart():
    def of(**lengths):
        return digest(dict(add_all()) | {name: histogram_of(v) for name, v in lengths.items()})

    digests = {of(), of(tries_cut_off=[1]), of(tries_gave_up=[1]), of(tries_gave_up=[1, 1])}
    assert len(digests | {of(tries_cut_off=[70_000]), of(tries_cut_off=[70_001])}) == 6
