from typing import Annotated, Any

import typer

from sgs_jit.cli import common
from sgs_jit.cli.common import option
from sgs_jit.model.errors import InputError

PROBLEM_HELP = (
    "A network file, generator or example; a trap such as trap5:n=30; "
    "or paper, a random network of 10 nodes and 20 edges for each run."
)


def _share(name: str, description: str) -> Any:
    return option(name, "SHARE", description)


def boa(
    network: Annotated[str, typer.Argument(metavar="NETWORK", help=PROBLEM_HELP)],
    evidence: common.Evidence = None,
    preset: Annotated[
        str | None,
        option(
            "--preset",
            "standard|paper",
            "paper means --replacement 1 --start random --carry. [default: standard]",
        ),
    ] = None,
    population: Annotated[
        str | None, option("--population", "N", "Strings in the population. [default: from --size]")
    ] = None,
    size: Annotated[
        str | None,
        option(
            "--size",
            "N",
            "The population, or with --preset paper the strings selected. [default: 100]",
        ),
    ] = None,
    selection: Annotated[
        str | None, _share("--selection", "The best share, which is modelled. [default: 0.5]")
    ] = None,
    replacement: Annotated[
        str | None, _share("--replacement", "The worst share, which is replaced. [default: 0.5]")
    ] = None,
    structure: Annotated[
        str | None,
        option("--structure", "greedy|stochastic", "The structure search. [default: greedy]"),
    ] = None,
    moves: Annotated[
        str | None,
        option("--moves", "add|all", "With all, greedy also removes and reverses. [default: add]"),
    ] = None,
    patience: Annotated[
        str | None,
        option(
            "--patience",
            "K",
            "Failures in a row that end a stochastic search. [default: from the problem's size]",
        ),
    ] = None,
    start: Annotated[
        str | None, option("--start", "empty|random", "The starting structure. [default: empty]")
    ] = None,
    edge_probability: Annotated[
        str | None, option("--edge-probability", "P", "Of a random start. [default: 20/45]")
    ] = None,
    carry: Annotated[
        bool | None,
        typer.Option("--carry/--no-carry", help="Search on from the last generation's structure."),
    ] = None,
    min_gain: Annotated[
        str | None, option("--min-gain", "G", "The BIC gain to exceed. [default: 1e-9]")
    ] = None,
    max_parents: Annotated[
        str | None, option("--max-parents", "K|inf", "Of each variable. [default: inf]")
    ] = None,
    smoothing: Annotated[
        str | None, option("--smoothing", "A", "Added to each count of a table. [default: 0]")
    ] = None,
    max_generations: Annotated[
        str | None, option("--max-generations", "G", "Generations in a run. [default: 100]")
    ] = None,
    success_share: Annotated[
        str | None,
        _share("--success-share", "Of the last population, to be optimal. [default: 0.1]"),
    ] = None,
    target: Annotated[
        str | None,
        option("--target", "VALUE", "The ln probability or score to reach. [default: the optimum]"),
    ] = None,
    diagnostics: Annotated[
        bool, typer.Option("--diagnostics", help="Average entropy and KL for each generation.")
    ] = False,
    kl_smoothing: Annotated[
        str | None, option("--kl-smoothing", "A", "Added to each count for KL. [default: 1]")
    ] = None,
    trace: Annotated[
        str | None,
        option("--trace", "RUN", "Show each generation and structure of this run, from 0."),
    ] = None,
    runs: Annotated[
        str | None,
        option("--runs", "N", "How many runs. [default: 1000 within 20 s, or to --time-limit]"),
    ] = None,
    seed: common.Seed = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "Stop searching after this long.")
    ] = None,
    threads: common.Threads = None,
    exact_memory: Annotated[
        str | None,
        option("--exact-memory", "MB", "Memory for proving the optimum. [default: 400]"),
    ] = None,
    out: Annotated[
        str | None, option("--out", "DIR", "Store the result in this folder, for analyze.")
    ] = None,
    rows: Annotated[
        bool, typer.Option("--rows", help="Add a row for each run to --out and --json.")
    ] = False,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Run the Bayesian Optimization Algorithm, and count its fitness evaluations."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    if rows and out is None and not as_json:
        raise InputError("--rows needs a place for them. Add --out DIR or --json.")
    from sgs_jit.api import boa as api
    from sgs_jit.report.boa import summarize
    from sgs_jit.results.sample import Interrupted
    from sgs_jit.results.store import NotStoredError

    failure: BaseException | None = None
    try:
        result = api.boa(**options, progress=False if quiet else None)
    except Interrupted as interruption:
        result, failure = interruption.result, SystemExit(130)
    except NotStoredError as error:  # the runs are still worth printing
        result, failure = error.result, error
    if as_json:
        common.print_json(result.to_dict())
    else:
        print(summarize(result))
    if failure:
        raise failure
