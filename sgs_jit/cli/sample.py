from typing import Annotated

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option
from sgs_jit.cli.sweep import Scheduler


def sample(
    network: common.Network,
    evidence: common.Evidence = None,
    settings: Annotated[
        str | None,
        option("--settings", "FILE.toml", "Settings such as tune writes. Options given here win."),
    ] = None,
    init: common.Init = None,
    search: common.Search = None,
    noise: common.Noise = None,
    additive: common.Additive = None,
    simple: common.Simple = None,
    max_flips: common.MaxFlips = None,
    max_tries: Annotated[
        str | None, option("--max-tries", "T|inf", "Tries before a run is censored.")
    ] = None,
    max_run_flips: Annotated[
        str | None,
        option(
            "--max-run-flips",
            "N|inf",
            "Flips before a run is censored. [default: 1e6, or inf with --max-tries]",
        ),
    ] = None,
    utility: common.Utility = None,
    target: common.Target = None,
    runs: Annotated[
        str | None,
        option("--runs", "N", "How many runs. [default: 10000 within 20 s, or to --time-limit]"),
    ] = None,
    seed: common.Seed = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "Stop searching after this long.")
    ] = None,
    backend: Annotated[
        str | None, option("--backend", "auto|cpu|cuda", "Where to run. [default: auto]")
    ] = None,
    threads: common.Threads = None,
    scheduler: Scheduler = None,
    exact_memory: Annotated[
        str | None,
        option("--exact-memory", "MB", "Memory for proving the optimum. [default: 400]"),
    ] = None,
    out: Annotated[
        str | None, option("--out", "DIR", "Store the result in this folder, for analyze.")
    ] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Store a row for each run too.")] = False,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Sample the flips needed to reach the most probable explanation."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    from sgs_jit.report.sample import summarize
    from sgs_jit.results.store import NotStoredError

    failure = None
    try:
        result = sgs_jit.sample(**options, progress=False if quiet else None)
    except sgs_jit.Interrupted as interruption:
        result = interruption.result
    except NotStoredError as error:  # the runs are still worth printing
        result, failure = error.result, error
    if as_json:
        common.print_json(result.to_dict())
    else:
        print(summarize(result))
    if failure:
        raise failure
    if result.stopped_by == "interrupt":
        raise SystemExit(130)
