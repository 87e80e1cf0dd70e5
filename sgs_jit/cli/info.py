from typing import Annotated

import sgs_jit
from sgs_jit.cli import common, options
from sgs_jit.cli.options import Text, argument
from sgs_jit.report.info import summarize


def info(
    network: Annotated[Text, argument("NETWORK", options.NETWORK_HELP)] = None,
    evidence: options.Evidence = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Describe a network or, without one, this installation."""
    common.run(sgs_jit.info, common.given(**locals()), summarize)
