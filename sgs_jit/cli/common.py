"""The options that commands share, and how commands print.

Numbers arrive as text: the API reads them, so that both interfaces give the same messages.
"""

import json
from typing import Annotated, Any

import typer


def option(name: str, metavar: str, description: str) -> Any:
    return typer.Option(name, metavar=metavar, help=description, show_default=False)


NETWORK_HELP = "A network file, a generator such as bpart:v=30,c=102, or example:asia."

Network = Annotated[str, typer.Argument(metavar="NETWORK", help=NETWORK_HELP)]
Evidence = Annotated[
    list[str] | None,
    option("--evidence", "FILE|NAME=STATE", "An observation, or a JSON or .evid file. Repeatable."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print no progress.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]
Seed = Annotated[str | None, option("--seed", "S", "The random seed. [default: 0]")]
Threads = Annotated[str | None, option("--threads", "K", "CPU threads. [default: all cores]")]

Init = Annotated[
    str | None,
    option(
        "--init",
        "PORTFOLIO",
        "Among UN, FS, FDP, BDP, MB, as in FS=0.3,UN=0.7. [default: FS, or UN without arcs]",
    ),
]
Search = Annotated[
    str | None,
    option(
        "--search",
        "PORTFOLIO",
        "Among AG, AN, MG, MN, NU, SS. [default: AG=0.4,AN=0.2,MG=0.2,MN=0.1,NU=0.1]",
    ),
]
Noise = Annotated[
    str | None, option("--noise", "P", "The share of noisy steps, with --additive or --simple.")
]
Additive = Annotated[
    str | None, option("--additive", "P", "The share of steps that use additive gain.")
]
Simple = Annotated[
    str | None, option("--simple", "greedy|noisy", "SimpleSGS, with this criterion of choice.")
]
MaxFlips = Annotated[
    str | None,
    option("--max-flips", "M|inf", "Flips before a restart. [default: from the network's size]"),
]
Utility = Annotated[
    str | None,
    option("--utility", "multiplicative|additive", "What is maximised. [default: multiplicative]"),
]
Target = Annotated[
    str | None,
    option("--target", "VALUE", "The ln probability, or sum, to reach. [default: the optimum]"),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, leaving every default to the API."""
    return {name: value for name, value in options.items() if value is not None}


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, allow_nan=False, indent=2))
