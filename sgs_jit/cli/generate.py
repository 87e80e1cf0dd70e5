from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sgs_jit.cli import common
from sgs_jit.report.text import printable

if TYPE_CHECKING:
    from sgs_jit.model.network import Network

OUT_HELP = "A .bif, .xmlbif, .net, .uai or .cnf file to write. Add .gz or .xz to compress."


def generate(
    network: common.Network,
    out: Annotated[str, common.option("--out", "FILE", OUT_HELP)],
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Write a generated network, and its evidence beside it."""
    from sgs_jit.api.convert import convert_files

    print_written(*convert_files(network, out, overwrite=overwrite), as_json=as_json)


def print_written(network: "Network", paths: list[Path], *, as_json: bool) -> None:
    files = [str(path) for path in paths]
    if as_json:
        common.print_json({"network": network.source, "nodes": len(network.names), "files": files})
    else:
        print(printable(f"Wrote {len(network.names):,} nodes to {' and '.join(files)}."))
