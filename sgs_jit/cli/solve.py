import sys
from typing import Annotated, Any

import sgs_jit
from sgs_jit.cli import common, options
from sgs_jit.cli.options import Text, option

CASES_HELP = "A CSV or .xlsx file with a row per case and a column per node."


def solve(
    network: options.Network,
    evidence: options.Evidence = None,
    cases: Annotated[Text, option("--cases", "FILE", CASES_HELP)] = None,
    top: Annotated[Text, option("--top", "K", "List the K best explanations.")] = None,
    seed: options.Seed = None,
    time_limit: Annotated[Text, options.time_limit("For each case. [default: 10]")] = None,
    threads: options.Threads = None,
    exact_memory: Annotated[Text, options.exact_memory(800)] = None,
    out: Annotated[
        Text, option("--out", "FILE", "Write .csv, .json, or .MPE (a UAI result file).")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the most probable explanation of one case or many.

    Every answer comes with a proof or an upper bound.
    """
    given = common.given(**locals())
    from sgs_jit.formats.answers import csv_lines
    from sgs_jit.report.solve import summarize, table

    def as_csv(result: Any) -> str:
        if not quiet:
            print(summarize(result), file=sys.stderr)
        return "".join(csv_lines(table(result.cases, result._nodes))).removesuffix("\n")

    tabular = cases is not None and out is None
    result = common.run(sgs_jit.solve, given, as_csv if tabular else summarize)
    if cases is None and result.message:
        common.fail(result.message[0].lower() + result.message[1:], common.NO_ANSWER)
