from typing import Annotated

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option

SOURCES_HELP = "Folders that --out or sweep wrote, tables of runs, or UBCSAT's output."


def compare(
    sources: Annotated[list[str], typer.Argument(metavar="DIR|FILE...", help=SOURCES_HELP)],
    labels: Annotated[
        list[str] | None, option("--label", "NAME", "A name for each source in turn. Repeatable.")
    ] = None,
    baseline: Annotated[
        str | None, option("--baseline", "NAME", "The side to divide by. [default: the first]")
    ] = None,
    cost: Annotated[
        str | None,
        option(
            "--cost",
            "operations|flips|seconds",
            "What to count. [default: operations, or seconds if units differ]",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        option("--where", "NAME=VALUE", "Keep only these cells or rows. Repeatable."),
    ] = None,
    column: Annotated[
        str | None,
        option("--column", "NAME", "A table's column of lengths. [default: flips, steps, ...]"),
    ] = None,
    cutoff: Annotated[
        str | None, option("--cutoff", "N", "The length at which a table's runs were cut off.")
    ] = None,
    out: Annotated[
        list[str] | None,
        option("--out", "FILE.csv|md|tex", "Write the tables to this file. Repeatable."),
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
    quiet: common.Quiet = False,
) -> None:
    """Compare searches by their expected cost, on one network or paired over many."""
    options = common.given(**locals())
    del options["sources"], options["as_json"], options["quiet"]
    from sgs_jit.report.compare import summarize

    comparison = sgs_jit.compare(*sources, **options)
    if as_json:
        common.print_json(comparison.to_dict())
    else:
        print(summarize(comparison))
