from typing import Annotated

import typer

from sgs_jit.cli import common
from sgs_jit.report.text import printable


def generate(
    network: common.Network,
    out: Annotated[
        str, typer.Option("--out", metavar="FILE", help="A .bif, .uai or .cnf file, or .gz or .xz.")
    ],
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Write a generated network, and its evidence beside it."""
    from sgs_jit.api.generate import generate_files

    made, paths = generate_files(network, out=out, overwrite=overwrite)
    files = [str(path) for path in paths]
    if as_json:
        common.print_json({"network": made.source, "nodes": len(made.names), "files": files})
    else:
        print(printable(f"Wrote {len(made.names):,} nodes to {' and '.join(files)}."))
