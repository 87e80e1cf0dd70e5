from typing import Annotated

import sgs_jit
from sgs_jit.cli import common, options
from sgs_jit.cli.options import Text


def sample(
    network: options.Network,
    evidence: options.Evidence = None,
    settings: options.Settings = None,
    init: options.Init = None,
    search: options.Search = None,
    noise: options.Noise = None,
    additive: options.Additive = None,
    simple: options.Simple = None,
    max_flips: options.MaxFlips = None,
    max_tries: options.MaxTries = None,
    max_run_flips: options.MaxRunFlips = None,
    utility: options.Utility = None,
    target: options.Target = None,
    runs: Annotated[Text, options.runs("10000 within 20 s, or to --time-limit")] = None,
    seed: options.Seed = None,
    time_limit: Annotated[Text, options.time_limit()] = None,
    backend: options.Backend = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    exact_memory: options.ExactMemory = None,
    out: options.OutFolder = None,
    rows: options.Rows = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Sample the flips that a search needs to reach the optimum."""
    given = common.given(**locals())
    from sgs_jit.report.sample import summarize

    common.run(sgs_jit.sample, given, summarize)
