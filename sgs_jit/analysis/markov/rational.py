"""A walk's expected flips as an exact ratio of polynomials (Theorem 60).

Each chance is linear in the parameter, so it is the pair of its values at 0 and 1: a polynomial of
degree 1 in `response.basis`. No step subtracts, so every coefficient keeps its relative precision
and the denominator has no root between 0 and 1.
"""

from typing import Any

import numpy as np

from sgs_jit.analysis.markov.response import Ratio
from sgs_jit.model.errors import InputError
from sgs_jit.results.estimates import Floats
from sgs_kernels.cpu.walk.moves import DOWN, GAVE_UP, OPTIMUM, STAY, UP

MAX_DEGREE = 300  # beyond this, products of chances leave the range of float64

times = np.convolve
ONE = np.ones(2)  # (1 - p) + p


def _minors(back: Floats, onward: Floats, leak: Floats) -> list[Floats]:
    """The leading minors of I - Q, from the empty one up."""
    minors: list[Any] = [np.ones(1)]
    kept: Any = np.zeros(1)
    for level in range(len(leak)):
        kept = times(leak[level], minors[-1]) + times(back[level], kept)
        minors.append(times(onward[level], minors[-1]) + kept)
    return minors


def _without_cutoff(steps: Floats, start: Floats, lucky: float) -> tuple[Floats, Floats]:
    """Cramer's rule for a tridiagonal matrix, whose adjugate is a product of minors and moves."""
    scale = (steps.sum(axis=1) - steps[:, STAY]).max(axis=1)
    steps = steps / np.where(scale > 0, scale, 1)[:, None, None]
    down, up, leak = steps[:, DOWN], steps[:, UP], steps[:, OPTIMUM] + steps[:, GAVE_UP]
    before, after = _minors(down, up, leak), _minors(up[::-1], down[::-1], leak[::-1])[::-1]

    def total(gains: Floats) -> Floats:
        result, arriving, gained = np.zeros(len(steps) + 1), np.zeros(1), np.zeros(1)
        for level, gain in enumerate(gains):
            arriving = arriving + start[level] * before[level]
            gained = times(down[level], gained)
            result += times(after[level + 1], times(arriving, gain) + start[level] * gained)
            gained += times(gain, before[level])
            arriving = times(up[level], arriving)
        return result

    return total(steps[:, :GAVE_UP].sum(axis=1)), total(steps[:, OPTIMUM]) + lucky * before[-1]


def _with_cutoff(steps: Floats, start: Floats, lucky: float, flips: int) -> tuple[Floats, Floats]:
    there, spent, success = start[:, None], np.zeros(1), np.array([lucky])
    for _ in range(flips):
        moved = np.zeros((GAVE_UP, len(start), there.shape[1] + 1))
        moved[..., :-1] += steps[:, :GAVE_UP, 0].T[..., None] * there
        moved[..., 1:] += steps[:, :GAVE_UP, 1].T[..., None] * there
        spent = times(spent, ONE) + moved.sum(axis=(0, 1))
        success = times(success, ONE) + moved[OPTIMUM].sum(axis=0)
        there = moved[STAY]
        there[:-1] += moved[DOWN, 1:]
        there[1:] += moved[UP, :-1]
    return spent, success


def exact_ratio(steps: Floats, start: Floats, lucky: float, max_flips: int | None) -> Ratio:
    """`steps` is by (level, move, end of the range), for the levels that a try can reach.

    `start` covers the same levels, and `lucky` is the chance of starting at an optimum.
    """
    degree, cause = (len(steps), "levels") if max_flips is None else (max_flips, "flips a try")
    if degree > MAX_DEGREE:
        raise InputError(
            f"this walk has {degree:,} {cause}, and exact polynomials allow {MAX_DEGREE}. "
            "Call predict() at some probabilities, and pass the results to fit_response()."
        )
    if max_flips is None:
        above, below = _without_cutoff(steps, start, lucky)
    else:
        above, below = _with_cutoff(steps, start, lucky, max_flips)
    used = np.flatnonzero(above + below)  # cancels common powers of p and of 1 - p
    kept = slice(used[0], used[-1] + 1) if len(used) else slice(0, 1)
    scale = below.max() or 1
    return Ratio(above[kept] / scale, below[kept] / scale)
