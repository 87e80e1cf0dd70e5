"""`sample`: the distribution of run lengths of one search on one network."""

import math
import platform
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from sgs_jit.analysis.costs import measure_costs
from sgs_jit.api import options
from sgs_jit.api.search_options import search_settings
from sgs_jit.compile.problem import Problem, condition
from sgs_jit.compile.tensors import compile_problem
from sgs_jit.engine.backends import BACKENDS, Backend, start_backend
from sgs_jit.engine.collect import Collection, collect
from sgs_jit.engine.machine import processor_name, usable_cores
from sgs_jit.engine.progress import Reporter
from sgs_jit.engine.target import choose_target
from sgs_jit.formats.load import EvidenceSource, NetworkSource, load_evidence, load_network
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Network
from sgs_jit.results import store
from sgs_jit.results.record import network_hash
from sgs_jit.results.sample import Interrupted, SampleResult, to_record
from sgs_jit.results.settings import Settings

DEFAULT_RUNS = 10_000
DEFAULT_SECONDS = 20.0
MAX_THREADS = 4096


def _named(network: Network, states: Mapping[int, int]) -> dict[str, str]:
    return {network.names[node]: network.states[node][state] for node, state in states.items()}


def _result(
    problem: Problem, settings: Settings, source: str, backend: Backend, collection: Collection
) -> SampleResult:
    network, best = problem.network, collection.shard.best
    explanation = problem.explanation(best.states) if best else []
    given = {
        node: state for node, state in problem.evidence.items() if node not in network.evidence
    }
    return SampleResult(
        network=network.source,
        evidence=_named(network, given),
        settings=settings,
        target_source=source,
        histograms=collection.shard.histograms,
        best_utility=network.utility(explanation, additive=settings.additive) if best else None,
        best_run=best.run if best else None,
        assignment=_named(network, dict(enumerate(explanation))) if best else None,
        backend=backend.name,
        threads=len(backend.workers),
        search_seconds=collection.seconds,
        stopped_by=collection.stopped_by,
    )


def _hardware(backend: Backend) -> dict[str, str | int]:
    return {
        "processor": processor_name(),
        "cores": usable_cores(),
        "system": f"{platform.system()} {platform.machine()}",
        "backend": backend.name,
        "workers": len(backend.workers),
    }


def sample(
    network: NetworkSource,
    *,
    evidence: EvidenceSource = None,
    init: options.PortfolioOption | None = None,
    search: options.PortfolioOption | None = None,
    noise: float | None = None,
    additive: float | None = None,
    simple: str | None = None,
    max_flips: float | str | None = None,
    max_tries: float | str | None = None,
    max_run_flips: float | str | None = None,
    utility: str = "multiplicative",
    target: float | None = None,
    runs: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    backend: str = "auto",
    threads: int | None = None,
    exact_memory: float = 400,
    out: store.Folder | None = None,
    rows: bool = False,
    overwrite: bool = False,
    progress: bool | None = None,
) -> SampleResult:
    """Runs Stochastic Greedy Search many times and counts the flips that each run needs.

    The options are those of `sgs-jit sample`, described in docs/sample.md. None asks for the
    default, and `math.inf` lifts a budget.

    >>> result = sample("example:asia", evidence={"xray": "yes"}, runs=1000, progress=False)
    >>> result.successes, result.assignment["lung"]
    (1000, 'yes')

    Raises InputError or ImpossibleEvidenceError. Ctrl-C during the search raises Interrupted,
    a KeyboardInterrupt whose `result` holds the runs made so far; `out` holds them too.
    """
    options.choice("--backend", backend, BACKENDS)
    if runs is None and time_limit is None:
        runs, time_limit = DEFAULT_RUNS, DEFAULT_SECONDS
    total = None if runs is None else options.count("--runs", runs, 1)
    seconds = math.inf if time_limit is None else options.number("--time-limit", time_limit, 0)
    cores = (
        usable_cores() if threads is None else options.count("--threads", threads, 1, MAX_THREADS)
    )
    memory = int(options.number("--exact-memory", exact_memory, 0, 1e7) * 1e6)
    given = None if target is None else options.number("--target", target)
    if out is not None:
        store.Draft(out, overwrite=overwrite).discard()  # fails now rather than after compiling
    elif rows:
        raise InputError("--rows needs a place for them. Add --out DIR.")

    loaded = load_network(network)
    problem = condition(loaded, load_evidence(loaded, evidence))
    settings = search_settings(
        problem,
        init=init,
        search=search,
        noise=noise,
        additive=additive,
        simple=simple,
        max_flips=max_flips,
        max_tries=max_tries,
        max_run_flips=max_run_flips,
        utility=utility,
        seed=seed,
    )
    compiled = compile_problem(problem, settings.heuristics, additive=settings.additive)
    reporter = Reporter(progress)
    value, source = choose_target(
        problem, given, utility=settings.utility, memory=memory, threads=cores, reporter=reporter
    )
    settings = replace(settings, target=value)

    numbers = range(total or options.MAX_COUNT)

    def start(name: str, settings: Settings, threads: int, rows: bool = False) -> Backend:
        return start_backend(
            name,
            compiled,
            settings,
            runs=len(numbers),
            seconds=seconds,
            threads=threads,
            reporter=reporter,
            rows=rows,
        )

    started = start(backend, settings, cores, rows)
    with ExitStack() as stack:
        draft = None
        if out is not None:
            costs = measure_costs(
                lambda trial: start(started.name, trial, 1).workers[0],
                settings,
                on_cpu=started.name == "cpu",
            )
            content = network_hash(loaded)
            draft = store.Draft(out, overwrite=overwrite, rows="flips" if rows else None)
            stack.enter_context(draft)
        with reporter.bar(total) as advance:
            collection = collect(
                started.workers,
                numbers,
                time_limit=seconds,
                progress=advance,
                on_rows=draft.add_rows if draft and rows else None,
            )
        result = _result(problem, settings, source, started, collection)
        # A search that was stopped before its first run replaces nothing.
        if draft and (result.runs or not overwrite):
            result = replace(
                result, _network_hash=content, _costs=costs, _hardware=_hardware(started)
            )
            try:
                draft.commit(to_record(result))
            except store.NotStoredError as error:
                error.result = result
                raise
    if result.stopped_by == "interrupt":
        raise Interrupted(result)
    return result
