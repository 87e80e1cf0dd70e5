from typing import Annotated, Any

import typer

import sgs_jit
from sgs_jit.cli import common
from sgs_jit.report import text


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return text.rounded(value)
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)


def info(
    network: Annotated[
        str | None, typer.Argument(metavar="[NETWORK]", help=common.NETWORK_HELP)
    ] = None,
    evidence: common.Evidence = None,
    as_json: common.Json = False,
) -> None:
    """Describe a network or, without one, this installation."""
    facts = sgs_jit.info(network, evidence=evidence)
    if as_json:
        common.print_json(facts)
    else:
        labelled = ((key.replace("_", " ").capitalize(), _shown(v)) for key, v in facts.items())
        print(text.rows(labelled, label_width=20))
