"""Runs, tries and steps, for UN with AG, AN and NU."""

from sgs_kernels.cpu.chain import JOURNAL, Chain
from sgs_kernels.cpu.clauses.gains import best_gain, choose, flip, gather
from sgs_kernels.cpu.clauses.layout import Clauses, Counts
from sgs_kernels.cpu.formula import most_broken
from sgs_kernels.cpu.jit import inline, kernel
from sgs_kernels.cpu.loops import each
from sgs_kernels.cpu.random import category, draw_words, next_draw, pick
from sgs_kernels.cpu.runs import begin_run, begin_try, end_try, write_row
from sgs_kernels.cpu.span import is_raised, spans
from sgs_kernels.cpu.tally import Tally, keep_best
from sgs_kernels.layout import AG, AN, CUT_OFF, GAVE_UP, NU, SUCCEEDED, UNLIMITED, Array, Plan


@inline
def _is_weighted(plan: Plan) -> bool:
    return plan.operators[AN] > plan.operators[AG]


@inline
def _run_try(
    clauses: Clauses, plan: Plan, chain: Chain, counts: Counts, tally: Tally, stop: Array
) -> int:
    """Returns the outcome."""
    runs, status, utility = counts.runs, chain.status[0], clauses.utility
    run, allowed, weighted = runs.run[0], most_broken(utility, plan), _is_weighted(plan)
    begin_try(plan, runs, 0)
    next_draw(plan, chain.draws, run, runs.operation[0])
    draw_words(plan, run, runs.operation[0], chain.words, clauses.nodes)
    for node in each(0, clauses.nodes):
        chain.state[node] = chain.words[node] >> 31
        if chain.state[node] != counts.holds[2 * node + 1]:
            flip(clauses, counts, node, weighted)
    status.clock += JOURNAL + 1
    while True:
        runs.operation[0] += 1
        status.zeros = utility.zeros + counts.broken[0] * utility.zeros_step
        status.total = utility.total + counts.broken[0] * utility.total_step
        keep_best(tally, chain, run)
        if counts.broken[0] <= allowed:
            return SUCCEEDED
        if runs.operation[0] == runs.deadline[0] or is_raised(stop):
            return CUT_OFF
        draw = next_draw(plan, chain.draws, run, runs.operation[0])
        operator = category(chain.draws[draw], plan.operators, 0)
        fraction = chain.draws[draw + 1] << 32 | chain.draws[draw + 2]
        node = pick(fraction, clauses.nodes)
        if operator != NU:
            best = best_gain(clauses, counts)
            if best <= 0 and plan.give_up:
                return GAVE_UP
            if best > 0 or operator == AG:
                node = choose(clauses, counts, best, operator == AG, fraction)
        flip(clauses, counts, node, weighted)
        chain.state[node] ^= 1
        chain.journal[status.clock & JOURNAL - 1] = node
        status.clock += 1


@kernel
def run_shard(
    clauses: Clauses,
    plan: Plan,
    chain: Chain,
    counts: Counts,
    tally: Tally,
    stop: Array,
    first: int,
    count: int,
    rows: Array,
) -> int:
    """As the general kernel's `run_shard`."""
    clauses_, plan_, chain_, counts_ = spans(clauses), spans(plan), spans(chain), spans(counts)
    tally_, stop_, rows_, row_count = spans(tally), spans(stop), spans(rows), len(rows)
    tally_.summary[0].zeros, tally_.summary[0].last_bin = UNLIMITED, 0
    for group in each(0, clauses.groups):
        gather(counts_, group, _is_weighted(plan_))
    for number in range(count):
        if is_raised(stop_):
            return number
        begin_run(counts_.runs, 0, first + number)
        while True:
            outcome = _run_try(clauses_, plan_, chain_, counts_, tally_, stop_)
            if end_try(plan_, counts_.runs, tally_, 0, outcome, is_raised(stop_)):
                break
        if number < row_count:
            write_row(counts_.runs, 0, outcome, rows_[number])
    return count
