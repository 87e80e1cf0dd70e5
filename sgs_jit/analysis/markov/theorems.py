"""Closed forms of Mengshoel, Roth and Wilkins."""

import math
from collections.abc import Mapping

from sgs_jit.analysis.markov import checks
from sgs_jit.model.errors import InputError


def zero_probability(nodes: int, states: int, zeros: float) -> float:
    """Theorem 13: the chance that a uniform explanation has probability 0.

    Each table entry but the last in its row is 0 with probability `zeros`.

    >>> round(zero_probability(100, 2, 0.05), 3)
    0.92
    """
    nodes, states = checks.whole("nodes", nodes, 0), checks.whole("states", states, 1)
    per_node = checks.probability("zeros", zeros) * (states - 1) / states
    return abs(math.expm1(nodes * math.log1p(-per_node)))


def portfolio_flips(
    init: Mapping[str, float],
    flips: Mapping[str, float],
    operations: Mapping[str, float] | None = None,
) -> float:
    """Theorem 58: the expected flips under a mix of initializers, from those of each alone.

    With restarts, also give each one's expected `operations`, which tell how often its tries
    succeed. The result is never below the least of `flips`, so a single initializer is best.

    >>> portfolio_flips({"UN": 0.25, "FS": 0.75}, {"UN": 100, "FS": 20})
    40.0
    """
    spent = success = 0.0
    for name, share in checks.shares("init", init, flips).items():
        tries = 1.0 if operations is None else operations.get(name, math.nan) - flips[name]
        if not (flips[name] >= 0 and 1 - 1e-9 <= tries < math.inf):
            raise InputError(
                f"{name} needs flips of 0 or more and, with restarts, finite operations that "
                "exceed them by 1 or more."
            )
        spent += share * flips[name] / tries
        success += share / tries
    return spent / success
