"""The loops of runs, tries and steps (Mengshoel, Roth and Wilkins, Figure 5)."""

from sgs_kernels.cpu.chain import Chain
from sgs_kernels.cpu.initializers import initialize
from sgs_kernels.cpu.jit import inline, kernel
from sgs_kernels.cpu.operators import GIVE_UP, choose_step, flip
from sgs_kernels.cpu.random import next_draw
from sgs_kernels.cpu.span import is_raised, spans
from sgs_kernels.cpu.tally import Tally, keep_best, record, record_run
from sgs_kernels.layout import CUT_OFF, GAVE_UP, SUCCEEDED, UNLIMITED, Array, Plan, Tensors


@inline
def _run_try(
    tensors: Tensors,
    plan: Plan,
    chain: Chain,
    tally: Tally,
    stop: Array,
    run: int,
    operation: int,
    max_flips: int,
) -> tuple[int, int]:
    """One try from `operation` on. Returns its outcome and its flips."""
    initialize(tensors, plan, chain, run, operation, next_draw(plan, chain.draws, run, operation))
    status, flips = chain.status[0], 0
    while True:
        keep_best(tally, chain, run)
        if (status.zeros == 0) & (status.total >= plan.goal):
            return SUCCEEDED, flips
        if flips == max_flips or is_raised(stop):
            return CUT_OFF, flips
        if chain.sizes.nodes:
            draw = next_draw(plan, chain.draws, run, operation + 1 + flips)
            node, state = choose_step(tensors, plan, chain, draw)
            if node == GIVE_UP:
                return GAVE_UP, flips
            flip(tensors, chain, node, state)
        elif plan.give_up:
            return GAVE_UP, flips
        flips += 1


@kernel
def run_shard(
    tensors: Tensors,
    plan: Plan,
    chain: Chain,
    tally: Tally,
    stop: Array,
    first: int,
    count: int,
    rows: Array,
) -> int:
    """Adds runs `first` to `first + count - 1` to empty histograms, and to `rows` if it has room.

    Once `stop[0]` is set, the current run is censored and no other starts. Returns the number of
    runs started.
    """
    tensors_, plan_, chain_, tally_ = spans(tensors), spans(plan), spans(chain), spans(tally)
    stop_, rows_, row_count = spans(stop), spans(rows), len(rows)
    tally_.summary[0].zeros = UNLIMITED
    tally_.summary[0].last_bin = 0
    for run in range(first, first + count):
        if is_raised(stop_):
            return run - first
        flips, tries = 0, 0
        while True:
            max_flips = min(plan.max_flips, plan.max_run_flips - flips)
            outcome, length = _run_try(
                tensors_, plan_, chain_, tally_, stop_, run, flips + tries, max_flips
            )
            record(tally_, outcome, length)
            flips += length
            tries += 1
            exhausted = tries == plan.max_tries or flips == plan.max_run_flips
            if outcome == SUCCEEDED or exhausted or is_raised(stop_):
                break
        record_run(tally_, flips, flips + tries, outcome == SUCCEEDED)
        if run - first < row_count:
            row = rows_[run - first]
            row.flips, row.operations, row.succeeded = flips, flips + tries, outcome == SUCCEEDED
    return count
