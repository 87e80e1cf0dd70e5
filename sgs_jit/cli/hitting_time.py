from functools import partial
from typing import Annotated

import sgs_jit
from sgs_jit.cli import common, options
from sgs_jit.cli.options import Text, option

WALK_HELP = (
    "Use a random walk: the exact chain lumped with these weights, or counted from sampled runs "
    "on a network of any size."
)
DEFAULT_RUNS = "10000 within 20 s for a counted walk; 100000 starts of FDP, BDP or MB otherwise"


def hitting_time(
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
    walk: Annotated[Text, option("--walk", "uniform|visits|counted", WALK_HELP)] = None,
    runs: Annotated[Text, options.runs(DEFAULT_RUNS)] = None,
    seed: options.Seed = None,
    time_limit: Annotated[Text, options.time_limit("Stop counting a walk after this long.")] = None,
    threads: options.Threads = None,
    exact_memory: options.ExactMemory = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Compute the expected flips from a Markov model.

    That is the exact chain of a small network, or with --walk a random walk.
    """
    given = common.given(**locals())
    from sgs_jit.report.hitting_time import summarize

    unset = max_flips is None and settings is None
    common.run(sgs_jit.hitting_time, given, partial(summarize, default_cutoff=unset))
