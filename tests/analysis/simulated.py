"""Lengths drawn from known laws, with NumPy's samplers and none of the project's formulas."""

import numpy as np

from sgs_jit.results.estimates import align
from sgs_jit.results.histogram import from_lengths, of_single_tries
from sgs_jit.results.record import Record

NEVER = 2**47

TRUTH = {
    "geometric": {"p": 0.01},
    "geometric2": {"weight1": 0.15, "p1": 0.2, "weight2": 0.85, "p2": 0.002},
    "geometric3": {
        "weight1": 0.06,
        "p1": 0.3,
        "weight2": 0.1,
        "p2": 0.01,
        "weight3": 0.84,
        "p3": 0.00005,
    },
    "weibull": {"scale": 300.0, "shape": 0.7},
    "lognormal": {"mu": 5.0, "sigma": 1.5},
    "pareto": {"alpha": 1.2},
}
PARETO_THRESHOLD = 100


def draw(law, size, generator, zero=0.0, never=0.0):
    values = list(TRUTH[law].values())
    if law == "geometric":
        lengths = generator.geometric(values[0], size)
    elif law.startswith("geometric"):
        lengths = generator.geometric(generator.choice(values[1::2], size, p=values[::2]))
    elif law == "weibull":
        lengths = values[0] * generator.weibull(values[1], size)
    elif law == "lognormal":
        lengths = generator.lognormal(*values, size)
    else:
        lengths = PARETO_THRESHOLD * (1 + generator.pareto(values[0], size))
    kind = generator.random(size)
    lengths = np.minimum(np.ceil(lengths), NEVER)
    return np.select([kind < zero, kind > 1 - never], [0, NEVER], lengths).astype(np.int64)


def cutoff_for(law, censoring):
    """The cutoff that censors about this share."""
    if not censoring:
        return NEVER
    return int(np.quantile(draw(law, 200_000, np.random.default_rng(0)), 1 - censoring))


def split(lengths, cutoff):
    """The lengths that succeeded and those that were cut off. `cutoff` may differ for each."""
    return lengths[lengths <= cutoff], np.minimum(lengths, cutoff)[lengths > cutoff]


def outcomes(lengths, cutoff=NEVER, gave_up=()):
    return align(*map(from_lengths, (*split(lengths, cutoff), gave_up)))


def record(succeeded, cut_off=(), gave_up=(), **fields):
    histograms = of_single_tries(succeeded, cut_off, gave_up, start=1)
    return Record(
        **{"algorithm": "other", "unit": "flips", "network": "simulated"} | fields,
        histograms=histograms,
    )
