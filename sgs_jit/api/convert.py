"""`convert`: write a network in another format."""

import os
from pathlib import Path

from sgs_jit.formats.load import NetworkSource, load_network
from sgs_jit.formats.save import check_destination, save_network
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Network

__all__ = ["convert"]


def convert(
    network: NetworkSource,
    out: str | os.PathLike[str],
    *,
    normalize: bool = False,
    overwrite: bool = False,
) -> Network:
    """Write the network in the format that `out` ends in, and return it.

    That is `.bif`, `.xmlbif` (or `.xml`, `.bifxml`), `.net`, `.uai` or `.cnf`, optionally followed
    by `.gz` or `.xz`. With `normalize`, every row of every table is first divided by its sum. No
    file is replaced without `overwrite`.
    """
    return convert_files(network, out, normalize=normalize, overwrite=overwrite)[0]


def convert_files(
    network: NetworkSource,
    out: str | os.PathLike[str],
    *,
    normalize: bool = False,
    overwrite: bool = False,
) -> tuple[Network, list[Path]]:
    """`convert`, also returning the paths written, the network's first."""
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"{out!r} is not a file name. Give one such as network.bif.")
    path = Path(os.path.expanduser(out))
    check_destination(path, overwrite=overwrite)  # before loading spends seconds
    loaded = load_network(network, normalize=normalize)
    return loaded, save_network(loaded, path, overwrite=overwrite)
