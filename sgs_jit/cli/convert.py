from typing import Annotated

import typer

from sgs_jit.cli import common
from sgs_jit.cli.generate import OUT_HELP, print_written
from sgs_jit.model.errors import InputError


def convert(
    network: common.Network,
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help=OUT_HELP)] = None,
    out: Annotated[str | None, common.option("--out", "FILE", "The same as FILE.")] = None,
    normalize: Annotated[
        bool, typer.Option("--normalize", help="Divide every row of every table by its sum.")
    ] = False,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Write a network in another format."""
    from sgs_jit.api.convert import convert_files

    destination = file or out
    if not destination or (file and out):
        raise InputError("name one file to write, as in: sgs-jit convert a.xdsl --out a.bif")
    written = convert_files(network, destination, normalize=normalize, overwrite=overwrite)
    print_written(*written, as_json=as_json)
