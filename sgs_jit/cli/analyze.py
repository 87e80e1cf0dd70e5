from typing import Annotated

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option

SOURCE_HELP = "A folder that --out wrote, a CSV or .xlsx table of runs, or UBCSAT's output."


def analyze(
    source: Annotated[str, typer.Argument(metavar="DIR|FILE", help=SOURCE_HELP)],
    column: Annotated[
        str | None,
        option("--column", "NAME", "A table's column of lengths. [default: flips, steps, ...]"),
    ] = None,
    cutoff: Annotated[
        str | None, option("--cutoff", "N", "The length at which a table's runs were cut off.")
    ] = None,
    where: Annotated[
        list[str] | None,
        option("--where", "COLUMN=VALUE", "Keep only these rows of a table. Repeatable."),
    ] = None,
    init_seconds: Annotated[
        str | None,
        option("--init-seconds", "SECONDS", "The time to start a try. [default: as stored]"),
    ] = None,
    flip_seconds: Annotated[
        str | None, option("--flip-seconds", "SECONDS", "The time of a flip. [default: as stored]")
    ] = None,
    report: Annotated[
        str | None, option("--report", "FILE.html", "Write a page with plots too.")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Find the best restart cutoff from run lengths, and fit laws to them."""
    options = common.given(**locals())
    del options["as_json"], options["quiet"]
    from sgs_jit.report.analysis import summarize

    analysis = sgs_jit.analyze(**options)
    if as_json:
        common.print_json(analysis.to_dict())
    else:
        print(summarize(analysis))
