from typing import Annotated

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option


def hitting_time(
    network: common.Network,
    evidence: common.Evidence = None,
    init: common.Init = None,
    search: common.Search = None,
    noise: common.Noise = None,
    additive: common.Additive = None,
    simple: common.Simple = None,
    max_flips: common.MaxFlips = None,
    max_tries: Annotated[
        str | None, option("--max-tries", "T|inf", "Also give the chance of success in T tries.")
    ] = None,
    utility: common.Utility = None,
    target: common.Target = None,
    walk: Annotated[
        str | None,
        option(
            "--walk",
            "uniform|visits|counted",
            "Use a random walk: the exact chain lumped with these weights, or counted from "
            "sampled runs on a network of any size.",
        ),
    ] = None,
    runs: Annotated[
        str | None,
        option(
            "--runs",
            "N",
            "Runs of a counted walk [default: 10000 within 20 s], or draws of an initializer "
            "that has no formula [default: 100000].",
        ),
    ] = None,
    seed: common.Seed = None,
    max_run_flips: Annotated[
        str | None, option("--max-run-flips", "N|inf", "Flips of a counted run. [default: 1e6]")
    ] = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "Stop counting a walk after this long.")
    ] = None,
    threads: common.Threads = None,
    exact_memory: Annotated[
        str | None,
        option("--exact-memory", "MB", "Memory for a counted walk's optimum. [default: 400]"),
    ] = None,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Compute the expected flips from the exact Markov chain or a random walk."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    from sgs_jit.report.hitting_time import summarize

    try:
        result = sgs_jit.hitting_time(**options, progress=False if quiet else None)
    except sgs_jit.Interrupted as interruption:
        result = interruption.result
    if as_json:
        common.print_json(result.to_dict())
    else:
        print(summarize(result, default_cutoff=max_flips is None))
    if result.stopped_by == "interrupt":
        raise SystemExit(130)
