"""GeNIe's XDSL: `cpt`, `deterministic` and `noisymax` nodes."""

import re
from functools import partial

import numpy as np

from sgs_jit.formats import declarations, markup
from sgs_jit.formats.declarations import Definition, Family, TableError, Values, Variable
from sgs_jit.formats.markup import Element, error_on
from sgs_jit.formats.tokens import excerpt
from sgs_jit.model.errors import suggestion
from sgs_jit.model.network import Network
from sgs_jit.model.noisy_max import noisy_max_table

SIGNATURE = re.compile(
    r"(?:\s++|<\?[^>]*+>|<!(?!--)[^>]*+>|\]>|(?><!--.*?-->))*<smile\b", re.DOTALL
)
_LAST_KNOWN_AGRUM = (3, 3, 1)


def read(text: str) -> Network:
    declarations.check_declared(text, "</cpt>", "</deterministic>", "</noisymax>")
    root = markup.parse(text)
    for dynamic in root.all("dynamic"):
        if dynamic.children:
            raise error_on(dynamic.line, "the network is dynamic. Unroll it in GeNIe, and save it.")
    agrum = _agrum_version(root)
    variables, definitions = [], []
    for node in root.one("nodes", "the file").children:
        name = node.attributes.get("id", "")
        if node.tag not in _KINDS:
            raise error_on(node.line, declarations.not_a_chance_node(name, node.tag))
        states = tuple([state.attributes.get("id", "") for state in node.all("state")])
        variables.append(Variable(name, states))
        values = partial(_KINDS[node.tag], node)
        if agrum and node.tag == "cpt":
            values = partial(_agrum_cpt, node, agrum)
        definitions.append(Definition(name, _text(node, "parents").split(), node.line, values))
    return declarations.assemble(variables, definitions, error_on)


def _text(node: Element, tag: str) -> str:
    return " ".join(node.texts(tag))


def _agrum_version(root: Element) -> tuple[int, ...] | None:
    for extensions in root.all("extensions"):
        for genie in extensions.all("genie"):
            if (app := genie.attributes.get("app", "")).startswith("aGrUM"):
                return tuple(map(int, re.findall(r"[0-9]{1,9}", app)[:3])) or (0,)
    return None


def _cpt(node: Element, family: Family) -> Values:
    return declarations.numbers(_text(node, "probabilities"), declarations.entry_count(family))


def _agrum_cpt(node: Element, version: tuple[int, ...], family: Family) -> Values:
    """aGrUM writes the first parent fastest, and no sum can tell whether a later one still does."""
    parents = len(family) - 1
    if parents > 1 and version > _LAST_KNOWN_AGRUM:
        raise TableError(
            "was written by a pyAgrum whose order of parents is not known: up to 3.3.1 it differs "
            "from GeNIe's. Save the network as BIF."
        )
    values = _cpt(node, family).reshape([*map(len, reversed(family[:-1])), -1])
    return np.ascontiguousarray(values.transpose([*reversed(range(parents)), parents]))


def _deterministic(node: Element, family: Family) -> Values:
    results, height = _text(node, "resultingstates").split(), declarations.entry_count(family[:-1])
    if len(results) != height:
        raise TableError(
            f"has {len(results):,} resulting states where {height:,} are needed. "
            "Give one for each combination of the parents."
        )
    indices = {state: at for at, state in enumerate(family[-1])}
    values = np.zeros((height, len(indices)))
    try:
        values[np.arange(height), [indices[state] for state in results]] = 1
    except KeyError as missing:
        (state,) = missing.args
        hint = suggestion(state, indices) or " Correct it."
        raise TableError(f"results in {excerpt(state)}, which is not its state.{hint}") from None
    return values


def _noisy_max(node: Element, family: Family) -> Values:
    count, width = sum(map(len, family[:-1])), len(family[-1])
    strengths = declarations.numbers(_text(node, "strengths"), count)
    rows = declarations.numbers(_text(node, "parameters"), (count + 1) * width)
    if rows.min() < 0:
        raise TableError(f"has the negative parameter {rows.min():g}. Correct it.")
    rows = rows.reshape(-1, width)[:, ::-1]  # GeNIe lists the strongest state first
    causes, start = [], 0
    for states in family[:-1]:
        own = strengths[start : start + len(states)]
        if sorted(own) != list(range(len(states))):
            raise TableError("has <strengths> that do not list each state of each parent once.")
        causes.append(rows[start + np.argsort(own)])
        start += len(states)
    return np.ascontiguousarray(noisy_max_table(causes, rows[-1])[..., ::-1])


_KINDS = {"cpt": _cpt, "deterministic": _deterministic, "noisymax": _noisy_max}
