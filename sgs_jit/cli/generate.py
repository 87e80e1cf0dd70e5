from typing import Annotated

from sgs_jit.cli import common, options
from sgs_jit.cli.convert import OUT_HELP, summarize, write
from sgs_jit.cli.options import argument, option

SPEC_HELP = "A generator, such as bpart:v=30,c=102,seed=1 or random:n=20,states=2-5."


def generate(
    network: Annotated[str, argument("NETWORK", SPEC_HELP)],
    out: Annotated[str, option("--out", "FILE", OUT_HELP)],
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a generated network, and its evidence beside it."""
    common.run(write, common.given(**locals()), summarize)
