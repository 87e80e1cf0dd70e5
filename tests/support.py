"""Driving the engine directly, below the options and defaults of `sample`."""

from sgs_jit.compile.problem import condition
from sgs_jit.compile.tensors import compile_problem
from sgs_jit.engine.cpu import CpuWorker
from sgs_jit.engine.plan import make_plan


def compiled_for(network, evidence, settings):
    problem = condition(network, evidence)
    return compile_problem(problem, settings.heuristics, additive=settings.additive)


def cpu_worker(compiled, settings):
    return CpuWorker(compiled.tensors, make_plan(compiled, settings), rows=True)


def expanded(histogram):
    """The lengths in a histogram whose bins are all exact."""
    return histogram.bins.repeat(histogram.counts).tolist()
