"""CNF formulas as networks: fair binary roots, and an or-leaf observed true for each clause."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sgs_jit.model import limits
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Network, Table
from sgs_jit.model.validate import check_sizes

TRUTH = ("false", "true")
_TABLE_WEIGHT = 690  # the most that one table holds: e^-690 is just above 1e-300


def bipartite_names(roots: int, leaves: int) -> tuple[str, ...]:
    """Roots are named as DIMACS numbers them, `1` to `V`, and leaves `C1` onwards."""
    return (*map(str, range(1, roots + 1)), *(f"C{leaf}" for leaf in range(1, leaves + 1)))


def formula_network(variables: int, clauses: Sequence[Sequence[int]]) -> Network:
    """The network of clauses whose literals are signed and run from 1 to `variables`."""
    limits.check_node_count(variables + len(clauses))
    names = bipartite_names(variables, len(clauses))
    check_sizes(names, [2] * len(names))
    falsifiers = _falsifiers(clauses)
    limits.check_total_entries(2 * variables + sum(2 << len(own) for own in falsifiers))

    fair = np.full(2, 0.5)
    tables = [Table((root,), fair) for root in range(variables)]
    shared: dict[tuple[int, tuple[int, ...] | None], NDArray[np.float64]] = {}
    for clause, falsifier in zip(clauses, falsifiers, strict=True):
        tautology = len(set(clause)) > len(falsifier)
        key = (len(falsifier), None if tautology else tuple(falsifier.values()))
        if key not in shared:
            shared[key] = _clause_table(*key)
        tables.append(Table((*falsifier, len(tables)), shared[key]))
    evidence = dict.fromkeys(range(variables, len(names)), 1)
    return Network(names, (TRUTH,) * len(names), tuple(tables), directed=True, evidence=evidence)


def weighted_formula_network(
    variables: int, clauses: Sequence[Sequence[int]], weights: Sequence[float]
) -> Network:
    """The Markov network whose log product is minus the weight of the false clauses.

    A hard clause weighs infinity. A soft one too heavy for a float64 is spread over several tables.
    """
    names = bipartite_names(variables, 0)
    check_sizes(names, [2] * variables)
    heavy = math.ceil(sum(weight for weight in weights if _TABLE_WEIGHT < weight < math.inf))
    limits.check_limit(
        "the formula",
        heavy,
        f"in soft weights above {_TABLE_WEIGHT}",
        limits.MAX_SOFT_WEIGHT,
        "Divide all weights by one number, or make the heaviest clauses hard.",
    )
    copies = [max(1, math.ceil(own / _TABLE_WEIGHT)) if own < math.inf else 1 for own in weights]
    limits.check_table_count(sum(copies))
    falsifiers = _falsifiers(clauses)
    limits.check_total_entries(
        sum(n << len(own) for n, own in zip(copies, falsifiers, strict=True))
    )

    tables: list[Table] = []
    shared: dict[tuple[tuple[int, ...], float], NDArray[np.float64]] = {}
    for clause, falsifier, weight, count in zip(clauses, falsifiers, weights, copies, strict=True):
        tautology = len(set(clause)) > len(falsifier)
        key = (tuple(falsifier.values()), 1.0 if tautology else math.exp(-weight / count))
        if key not in shared:
            shared[key] = np.ones((2,) * len(falsifier))
            shared[key][key[0]] = key[1]
        tables += [Table(tuple(falsifier), shared[key])] * count
    return Network(names, (TRUTH,) * variables, tuple(tables), directed=False)


def _falsifiers(clauses: Sequence[Sequence[int]]) -> list[dict[int, int]]:
    """Variable -> the state that makes its literal false. A tautology's table ignores these."""
    falsifiers = [{abs(literal) - 1: int(literal < 0) for literal in clause} for clause in clauses]
    widths = [len(falsifier) for falsifier in falsifiers]
    if widths:
        widest = max(widths)
        subject = f"clause {widths.index(widest) + 1}"
        remedy = "Split it, joining the parts with new variables."
        limits.check_limit(subject, widest, "literals", limits.MAX_CLAUSE_LITERALS, remedy)
    return falsifiers


def network_formula(network: Network) -> tuple[int, list[list[int]]]:
    """The variable count and clauses that `formula_network` turns into the same tables."""
    variables = len(network.names) - len(network.evidence)
    if not network.directed:
        raise _not_a_formula("it is a Markov network")
    clauses = []
    for node, (scope, values) in enumerate(network.tables):
        name, parents = network.names[node], scope[:-1]
        if values.shape != (2,) * len(scope):
            raise _not_a_formula(f"node {name!r} is not binary")
        if node < variables:
            if node in network.evidence or values.tolist() != [0.5, 0.5]:
                raise _not_a_formula(f"node {name!r} is neither a fair root nor an observed leaf")
            continue
        false_rows = np.argwhere(values[..., 0]).tolist()
        falsifier = tuple(false_rows[0]) if false_rows else None
        if (
            network.evidence.get(node) != 1
            or any(parent >= variables for parent in parents)
            or not (parents or false_rows)
            or not np.array_equal(values, _clause_table(len(parents), falsifier))
        ):
            raise _not_a_formula(f"node {name!r} is not an or of roots that is observed true")
        if falsifier is None:
            clauses.append([-parents[0] - 1, *(parent + 1 for parent in parents)])
        else:
            pairs = zip(parents, falsifier, strict=True)
            clauses.append([-parent - 1 if state else parent + 1 for parent, state in pairs])
    return variables, clauses


def _clause_table(width: int, falsifier: tuple[int, ...] | None) -> NDArray[np.float64]:
    values = np.zeros((2,) * (width + 1))
    values[..., 1] = 1
    if falsifier is not None:
        values[falsifier] = 1, 0
    return values


def _not_a_formula(reason: str) -> InputError:
    return InputError(f"the network is not a CNF formula: {reason}. Write it as .bif or .uai.")
