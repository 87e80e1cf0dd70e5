"""Bounds that treat each table on its own."""

import math

from sgs_jit.compile.problem import Problem


def greatest_conceivable(problem: Problem, *, additive: bool) -> float:
    """The utility with every table at its largest entry. A satisfiable formula attains it."""
    largest = [float(table.values.max()) for table in problem.tables]
    if additive:
        return math.fsum(largest)
    return math.fsum(map(math.log, largest)) if all(largest) else -math.inf


def least_possible(problem: Problem) -> float:
    """A log probability that every explanation with positive probability reaches."""
    return math.fsum(
        math.log(values.min(where=values > 0, initial=math.inf)) for _, values in problem.tables
    )
