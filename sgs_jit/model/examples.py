"""Built-in networks, named `example:NAME`."""

import numpy as np

from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.network import Network, Table


def asia() -> Network:
    """The chest clinic of Lauritzen and Spiegelhalter (1988), under bnlearn's names."""
    # Node -> its parents, and P(yes) for each of their combinations, the last changing fastest.
    nodes = {
        "asia": ([], [0.01]),
        "tub": (["asia"], [0.05, 0.01]),
        "smoke": ([], [0.5]),
        "lung": (["smoke"], [0.1, 0.01]),
        "bronc": (["smoke"], [0.6, 0.3]),
        "either": (["lung", "tub"], [1.0, 1.0, 1.0, 0.0]),
        "xray": (["either"], [0.98, 0.05]),
        "dysp": (["bronc", "either"], [0.9, 0.8, 0.7, 0.1]),
    }
    names = tuple(nodes)
    tables = []
    for name, (parents, chances) in nodes.items():
        scope = tuple(map(names.index, [*parents, name]))
        rows = [(yes, round(1 - yes, 2)) for yes in chances]
        tables.append(Table(scope, np.array(rows).reshape((2,) * len(scope))))
    return Network(names, (("yes", "no"),) * len(names), tuple(tables), directed=True)


EXAMPLES = {"asia": asia}


def example(name: str) -> Network:
    if name not in EXAMPLES:
        hint = suggestion(name, EXAMPLES) or f" The examples are: {listing(list(EXAMPLES))}."
        raise InputError(f"there is no example {name!r}.{hint}")
    return EXAMPLES[name]()
