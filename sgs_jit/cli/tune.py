from typing import Annotated

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option

NETWORKS_HELP = "One network, or a family that is to share its settings."


def tune(
    networks: Annotated[list[str], typer.Argument(metavar="NETWORK...", help=NETWORKS_HELP)],
    evidence: common.Evidence = None,
    minimize: Annotated[
        str | None,
        option("--minimize", "seconds|operations", "The cost of a run. [default: seconds]"),
    ] = None,
    initializers: Annotated[
        str | None, option("--initializers", "NAMES", "Race only these, as in UN,FS.")
    ] = None,
    operators: Annotated[
        str | None, option("--operators", "NAMES", "Mix only these, as in AG,NU.")
    ] = None,
    utility: common.Utility = None,
    target: common.Target = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "For the race and its check. [default: 30]")
    ] = None,
    seed: common.Seed = None,
    threads: common.Threads = None,
    exact_memory: Annotated[
        str | None,
        option("--exact-memory", "MB", "Memory for proving the optimum. [default: 400]"),
    ] = None,
    out: Annotated[
        str | None, option("--out", "FILE.toml", "Write the settings, for sample and sweep.")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Find the initializer, search portfolio and MAX-FLIPS that make runs cheapest."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    from sgs_jit.report.tune import summarize
    from sgs_jit.results.store import NotStoredError

    failure = None
    try:
        result = sgs_jit.tune(**options, progress=False if quiet else None)
    except sgs_jit.Interrupted as interruption:
        result = interruption.result
    except NotStoredError as error:  # the settings are still worth printing
        result, failure = error.result, error
    if as_json:
        common.print_json(result.to_dict())
    else:
        print(summarize(result))
    if failure:
        raise failure
    if result.stopped_by or not result.settings:
        raise SystemExit(130 if result.stopped_by else 1)
