from typing import Annotated

import sgs_jit
from sgs_jit.cli import common, options
from sgs_jit.cli.options import argument, option


def merge(
    folders: Annotated[list[str], argument("DIR", "The folders that sweep --shard wrote.")],
    out: Annotated[str, option("--out", "DIR", "The folder for the whole study.")],
    report: options.Report = None,
    overwrite: options.ReplaceReport = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Join the shards of a study.

    Duplicate or mismatched results are refused.
    """
    given = common.given(**locals())
    from sgs_jit.report.sweep import summarize

    common.run(sgs_jit.merge, given, summarize)
