"""`generate`: build a synthetic network, and save it for other tools."""

import os
from pathlib import Path

from sgs_jit.formats.load import NetworkSource, load_network
from sgs_jit.formats.save import check_destination, save_network
from sgs_jit.model.network import Network

__all__ = ["generate"]


def generate(
    network: NetworkSource, *, out: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Network:
    """Build the network of a spec such as `bpart:v=30,c=102,seed=1`.

    With `out`, also write it as `.bif`, `.uai` or `.cnf`, optionally followed by `.gz` or `.xz`.
    Its own evidence goes beside it, as `X.evidence.json` for `X.bif` and `X.uai.evid` for `X.uai`.
    No file is replaced without `overwrite`.

    >>> generate("random:n=20,parents=1-3,states=2-5,zeros=0.3,seed=1")
    <Bayesian network 'random:n=20,parents=1-3,states=2-5,zeros=0.3,seed=1' with 20 nodes>
    """
    return generate_files(network, out=out, overwrite=overwrite)[0]


def generate_files(
    network: NetworkSource, *, out: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> tuple[Network, list[Path]]:
    """`generate`, also returning the paths written, the network's first."""
    if out is None:
        return load_network(network), []
    path = Path(os.path.expanduser(out))
    check_destination(path, overwrite=overwrite)  # before a generator spends seconds
    built = load_network(network)
    return built, save_network(built, path, overwrite=overwrite)
