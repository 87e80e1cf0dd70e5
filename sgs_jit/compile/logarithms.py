"""Fixed-point logarithms that are the same on every machine (docs/arithmetic.md)."""

import math

import numpy as np

from sgs_kernels.layout import Array

_PRIMES = [n for n in range(2, 1000) if all(n % k for k in range(2, math.isqrt(n) + 1))]


def fixed_log2(values: Array, fraction_bits: int) -> Array:
    """Rounded log2 of positive values, using only operations that IEEE 754 fixes to the bit."""
    fraction, exponent = np.frexp(np.asarray(values, np.float64))
    low = fraction < math.sqrt(0.5)
    fraction = np.where(low, 2 * fraction, fraction)
    z = (fraction - 1) / (fraction + 1)
    square, series = z * z, np.zeros_like(z)
    for odd in range(23, 0, -2):
        series = series * square + 1 / odd
    rounded = np.rint(np.ldexp(series * z * 2.8853900817779268, fraction_bits)).astype(np.int64)
    return ((exponent - low).astype(np.int64) << fraction_bits) + rounded


def factored_log2(values: Array, fraction_bits: int) -> Array:
    """Like `fixed_log2`, but summed over prime factors, so that equal products have equal sums."""
    distinct, which = np.unique(values, return_inverse=True)
    texts = [f"{value:.11e}" for value in distinct.tolist()]
    rest = np.array([int(text[0] + text[2:13]) for text in texts], np.int64)
    tens = np.array([int(text[14:]) - 11 for text in texts], np.int64)

    logs = dict(zip(_PRIMES, fixed_log2(_PRIMES, fraction_bits).tolist(), strict=True))
    scores = tens * (logs[2] + logs[5])
    for prime in _PRIMES:
        divisible = np.flatnonzero(rest // prime * prime == rest)
        while len(divisible):
            rest[divisible] //= prime
            scores[divisible] += logs[prime]
            divisible = divisible[rest[divisible] % prime == 0]
    scores += fixed_log2(rest, fraction_bits)

    natural = np.log(distinct)
    for index in np.flatnonzero(np.abs(natural - np.rint(natural)) < 1e-10):
        whole = round(natural[index])
        if texts[index] == f"{math.exp(whole):.11e}":
            scores[index] = whole * fixed_log2(math.e, fraction_bits)
    return scores[which]
