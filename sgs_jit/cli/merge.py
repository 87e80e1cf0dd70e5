from typing import Annotated

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.cli.common import option
from sgs_jit.cli.sweep import Overwrite, Report, print_result


def merge(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="The folders that sweep --shard wrote.")
    ],
    out: Annotated[str, option("--out", "DIR", "The folder for the whole study.")],
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Join the shards of a study, refusing duplicate or mismatched results."""
    print_result(sgs_jit.merge(folders, out=out, report=report, overwrite=overwrite), as_json)
