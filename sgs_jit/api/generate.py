"""`generate`: build a synthetic network, and save it for other tools."""

import os

from sgs_jit.api.convert import convert
from sgs_jit.formats.load import NetworkSource, load_network
from sgs_jit.model.network import Network


def generate(
    network: NetworkSource, *, out: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Network:
    """Build the network of a spec such as `bpart:v=30,c=102,seed=1`.

    With `out`, also write it in any format that `convert` writes.
    Its own evidence goes beside it, as `X.evidence.json` for `X.bif` and `X.uai.evid` for `X.uai`.
    No file is replaced without `overwrite`.

    >>> generate("random:n=20,parents=1-3,states=2-5,zeros=0.3,seed=1")
    <Bayesian network 'random:n=20,parents=1-3,states=2-5,zeros=0.3,seed=1' with 20 nodes>
    """
    return load_network(network) if out is None else convert(network, out, overwrite=overwrite)
