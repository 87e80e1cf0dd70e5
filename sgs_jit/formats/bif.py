"""BIF, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import math
import re
from array import array
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sgs_jit.formats.bif_syntax import (
    Probability,
    Statement,
    one_name,
    scan,
    split_names,
    strip_comments,
)
from sgs_jit.formats.tokens import NotANumberError, error_at, excerpt, number_rows, parse_numbers
from sgs_jit.model import validate
from sgs_jit.model.errors import InputError, listing, suggestion
from sgs_jit.model.network import Network, Table

SIGNATURE = re.compile(r"\s*+(?://|/\*|(?:network|variable|probability)\b)", re.IGNORECASE)
_CACHED_ROWS = 4096
_BARE = re.compile(r"[\w.+<>=-]+")
_BAR = re.compile(r'((?:[^"|]++|"[^"]*+")*)\|(.*)', re.DOTALL)


def read(text: str) -> Network:
    text = strip_comments(text)
    variables, blocks = scan(text)
    names = [variable.name for variable in variables]
    states = [variable.states for variable in variables]
    validate.check_nodes(names, states)
    reader = _TableReader(text, names, states)
    scopes = [reader.scope(block) for block in blocks]
    validate.check_scopes(names, states, scopes, directed=True)
    tables = [
        Table(scope, reader.values(block, scope))
        for block, scope in zip(blocks, scopes, strict=True)
    ]
    return validate.bayesian_network(names, states, tables)


class _TableReader:
    """Turns `probability` blocks into tables, given the declared nodes."""

    def __init__(self, text: str, names: list[str], states: list[tuple[str, ...]]) -> None:
        self.text, self.names, self.states = text, names, states
        self.nodes = {name: node for node, name in enumerate(names)}
        indices = {own: {state: at for at, state in enumerate(own)} for own in set(states)}
        self.indices = [indices[own] for own in states]
        # Real tables repeat their keys and their rows. Nothing writes to what these return.
        self.split_key = lru_cache(_CACHED_ROWS)(split_names)
        self.parse_row = lru_cache(_CACHED_ROWS)(lambda row: parse_numbers(row.replace(",", " ")))

    def scope(self, block: Probability) -> tuple[int, ...]:
        if bar := _BAR.match(block.header):
            listed = [one_name(bar[1]), *self._node_names(bar[2])]
        else:
            listed = self._node_names(block.header) or [""]
        for position, name in enumerate(listed):
            if name not in self.nodes:
                role = f"the parent {name!r} of {listed[0]!r}" if position else f"node {name!r}"
                hint = suggestion(name, self.names) or " Add a 'variable' block for it."
                raise error_at(self.text, block.offset, f"{role} is not declared.{hint}")
        return tuple([self.nodes[name] for name in (*listed[1:], listed[0])])

    def values(self, block: Probability, scope: tuple[int, ...]) -> NDArray[np.float64]:
        shape = [len(self.states[node]) for node in scope]
        width, height = shape[-1], math.prod(shape[:-1])
        parents = [self.indices[node] for node in scope[:-1]]
        default = None
        rows: dict[int, array[float]] = {}  # by position, the last parent changing fastest
        for statement in block.statements:
            if statement.word == "table":
                if len(block.statements) > 1:
                    message = "has other rows beside 'table'. Keep one or the other."
                    raise self._error(statement.offset, scope, message)
                child_first = np.frombuffer(self._numbers(statement, scope, width * height))
                return np.ascontiguousarray(child_first.reshape(width, height).T).reshape(shape)
            if statement.key is None:
                if default:
                    raise self._error(statement.offset, scope, "has two defaults. Remove one.")
                default = self._numbers(statement, scope, width)
                continue
            key = self.split_key(statement.key) if len(parents) != 1 else [one_name(statement.key)]
            row = 0
            try:
                for indices, state in zip(parents, key, strict=True):
                    row = row * len(indices) + indices[state]
            except (KeyError, ValueError):
                raise self._key_error(statement, scope, key) from None
            if row in rows:
                message = f"has two rows for ({', '.join(key)}). Remove one."
                raise self._error(statement.offset, scope, message)
            rows[row] = self._numbers(statement, scope, width)
        if len(rows) < height:
            if block.noisy_max or not default:
                raise self._gap_error(block, scope, rows)
            values = np.tile(default, (height, 1))
            values[list(rows)] = np.frombuffer(b"".join(rows.values())).reshape(-1, width)
        else:
            values = np.frombuffer(b"".join([rows[row] for row in range(height)]))
        return values.reshape(shape)

    def _node_names(self, text: str) -> list[str]:
        whole = one_name(text)  # a bare name may hold spaces
        return [whole] if whole in self.nodes else split_names(text)

    def _numbers(self, statement: Statement, scope: tuple[int, ...], count: int) -> "array[float]":
        try:
            numbers = self.parse_row(statement.numbers)
        except NotANumberError as error:
            message = f"cannot be read: {error}. Correct it, or add a missing ';' before it."
            raise self._error(statement.offset + error.offset, scope, message) from None
        if len(numbers) != count:
            message = (
                f"has {len(numbers):,} numbers here where {count:,} are needed. "
                "Check the count, and that decimals are written with a point."
            )
            raise self._error(statement.offset, scope, message)
        return numbers

    def _key_error(
        self, statement: Statement, scope: tuple[int, ...], key: list[str]
    ) -> InputError:
        if len(key) != len(scope) - 1:
            parents = listing([self.names[node] for node in scope[:-1]]) or "there are none"
            shown = excerpt(", ".join(key))
            message = f"has the row key {shown}. Give a state of each parent ({parents})."
        else:
            pairs = zip(scope[:-1], key, strict=True)
            parent, state = next(pair for pair in pairs if pair[1] not in self.indices[pair[0]])
            message = (
                f"has a row for {excerpt(state)}, which is not a state of "
                f"{self.names[parent]!r}.{suggestion(state, self.states[parent])} "
                f"Its states are {listing(self.states[parent])}."
            )
        return self._error(statement.offset, scope, message)

    def _gap_error(
        self, block: Probability, scope: tuple[int, ...], rows: Collection[int]
    ) -> InputError:
        if block.noisy_max:
            message = (
                "is a noisy-MAX ('property function max'), and BIF does not say how its rows "
                "combine. Save the network with the full table."
            )
        elif not rows:
            message = "has no numbers. Add its rows."
        else:
            missing = next(row for row in range(len(rows) + 1) if row not in rows)
            key = validate.row_key(self.states, scope[:-1], missing)
            message = f"has no row for {key}. Add it, or a 'default' row."
        return self._error(block.offset, scope, message)

    def _error(self, offset: int, scope: tuple[int, ...], message: str) -> InputError:
        return error_at(self.text, offset, f"the table of node {self.names[scope[-1]]!r} {message}")


def write(network: Network) -> Iterator[str]:
    """Keyed rows, which every tool reads alike. Names are quoted only where they must be."""
    if not network.directed:
        raise InputError("BIF cannot hold a Markov network. Write it as .uai.")
    try:
        validate.check_values(network, check_rows=True)
    except InputError as error:
        raise InputError(f"{error} Or write it as .uai, which allows any sum.") from None
    names = [_quote(name) for name in network.names]
    quoted = {own: [_quote(state) for state in own] for own in set(network.states)}
    states = [quoted[own] for own in network.states]
    yield "network unknown {\n}\n"
    for name, own in zip(names, states, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n"
    for (*parents, child), values in network.tables:
        given = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        yield f"probability ( {names[child]}{given} ) {{\n"
        keys = product(*(states[parent] for parent in parents))
        for key, row in zip(keys, number_rows(values, ", "), strict=True):
            yield f"  ({', '.join(key)}) {row};\n" if parents else f"  table {row};\n"
        yield "}\n"


def _quote(name: str) -> str:
    if '"' in name or "\n" in name:
        raise InputError(f"BIF cannot hold the name {name!r}. Rename it, or write .uai.")
    return name if _BARE.fullmatch(name) else f'"{name}"'
