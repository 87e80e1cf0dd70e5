import sys
from typing import Annotated

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option
from sgs_jit.report.text import printable


def solve(
    network: common.Network,
    evidence: common.Evidence = None,
    cases: Annotated[
        str | None,
        option("--cases", "FILE", "A CSV or .xlsx file with a row per case and a column per node."),
    ] = None,
    top: Annotated[str | None, option("--top", "K", "List the K best explanations.")] = None,
    time_limit: Annotated[
        str | None, option("--time-limit", "SECONDS", "For each case. [default: 10]")
    ] = None,
    seed: common.Seed = None,
    threads: common.Threads = None,
    exact_memory: Annotated[
        str | None, option("--exact-memory", "MB", "Memory for bounds and proofs. [default: 800]")
    ] = None,
    out: Annotated[
        str | None, option("--out", "FILE", "Write .csv, .json, or .MPE (a UAI result file).")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Find the most probable explanation of one case or many, with a proof or a bound."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    from sgs_jit.formats.answers import csv_lines
    from sgs_jit.report.solve import summarize, table

    code = 0
    try:
        result = sgs_jit.solve(**options, progress=False if quiet else None)
    except sgs_jit.Interrupted as interruption:
        result, code = interruption.result, 130
    if as_json:
        common.print_json(result.to_dict())
    elif cases is not None and out is None:
        sys.stdout.writelines(csv_lines(table(result.cases, result._nodes)))
        if not quiet:
            print(summarize(result), file=sys.stderr)
    else:
        print(summarize(result))
    if cases is None and result.message:
        print(printable(result.message), file=sys.stderr)
        code = code or 1
    if code:
        raise SystemExit(code)
