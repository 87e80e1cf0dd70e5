from typing import Annotated, Any

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option

Scheduler = Annotated[
    str | None,
    option("--scheduler", "ADDRESS", "Run on this Dask cluster: tcp://HOST:PORT, or its file."),
]
Report = Annotated[
    str | None, option("--report", "FILE.html", "Write response curves and heat maps.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Let --report replace a file that is no study's report.")
]


def print_result(result: Any, as_json: bool) -> None:
    from sgs_jit.report.sweep import summarize

    if as_json:
        common.print_json(result.to_dict())
    else:
        print(summarize(result))


def sweep(
    study: Annotated[
        str, typer.Argument(metavar="STUDY.toml", help="The networks, settings and grid.")
    ],
    out: Annotated[str, option("--out", "DIR", "The study's folder. Runs found there are reused.")],
    shard: Annotated[
        str | None, option("--shard", "I/N", "Run only the I-th of N shares of the cells.")
    ] = None,
    scheduler: Scheduler = None,
    backend: Annotated[
        str | None, option("--backend", "auto|cpu|cuda", "Where to run. [default: auto]")
    ] = None,
    threads: common.Threads = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "Stop after this long, to resume later.")
    ] = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Sample many networks under many settings, resumably."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    try:
        result = sgs_jit.sweep(**options, progress=False if quiet else None)
    except sgs_jit.Interrupted as interruption:
        result = interruption.result
    print_result(result, as_json)
    if result.stopped_by == "interrupt":
        raise SystemExit(130)
