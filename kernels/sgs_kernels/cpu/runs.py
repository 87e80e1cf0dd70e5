"""The bookkeeping of kernels that keep several runs in flight, one in each lane."""

from typing import Any, NamedTuple

import numpy as np

from sgs_kernels.cpu.jit import inline
from sgs_kernels.cpu.tally import Tally, record, record_run
from sgs_kernels.layout import SUCCEEDED, Array, Plan, aligned


class Runs(NamedTuple):
    """By lane."""

    run: Array
    operation: Array  # the number of the lane's next operation
    tries: Array  # that have ended
    begun: Array  # `operation` at the try's first step
    deadline: Array  # `operation` when the try is cut off


def new_runs(lanes: int) -> Runs:
    return Runs(*(aligned(lanes, np.int64) for _ in Runs._fields))


@inline
def begin_run(runs: Runs, lane: int, run: int) -> None:
    runs.run[lane], runs.operation[lane], runs.tries[lane] = run, 0, 0


@inline
def begin_try(plan: Plan, runs: Runs, lane: int) -> None:
    """The lane's next operation is its initialization."""
    operation = runs.operation[lane]
    run_flips = operation - runs.tries[lane]
    runs.begun[lane] = operation + 1
    runs.deadline[lane] = operation + 1 + min(plan.max_flips, plan.max_run_flips - run_flips)


@inline
def end_try(plan: Plan, runs: Runs, tally: Tally, lane: int, outcome: int, stopping: bool) -> bool:
    """Counts a try, and its run if that ends too. Returns whether it does."""
    operations = runs.operation[lane]
    record(tally, outcome, operations - runs.begun[lane])
    runs.tries[lane] += 1
    flips = operations - runs.tries[lane]
    exhausted = runs.tries[lane] == plan.max_tries or flips == plan.max_run_flips
    if outcome == SUCCEEDED or exhausted or stopping:
        record_run(tally, flips, operations, outcome == SUCCEEDED)
        return True
    return False


@inline
def write_row(runs: Runs, lane: int, outcome: int, row: Any) -> None:
    """Of the run that has just ended in a lane."""
    row.operations, row.succeeded = runs.operation[lane], outcome == SUCCEEDED
    row.flips = runs.operation[lane] - runs.tries[lane]
