"""Random Bayesian networks with a chosen share of zeros."""

import math
from collections import Counter
from typing import NamedTuple

from sgs_jit.model import limits
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Network, Table
from sgs_jit.model.stream import Stream

_STATES, _ARCS, _ROWS = range(3)


class Span(NamedTuple):
    """A whole number drawn uniformly for each node, both ends included."""

    low: int
    high: int


_TWO = Span(2, 2)


def random_network(
    *, n: int, parents: Span = _TWO, states: Span = _TWO, zeros: float = 0.0, seed: int = 0
) -> Network:
    """`n` nodes, each with its parents drawn from those before it, as far as there are enough.

    Each entry but the last of its row is 0 with chance `zeros`, as in Theorem 13 of Mengshoel,
    Roth and Wilkins.
    """
    if n < 1 or states.low < 1:
        raise InputError(f"{'n' if n < 1 else 'states'} is 0. Make it at least 1.")
    limits.check_node_count(n)
    limits.check_state_count("a node", states.high)
    limits.check_total_states(n * states.low)
    stream = Stream(seed, _STATES)
    sizes = [stream.between(*states) for _ in range(n)]
    limits.check_total_states(sum(sizes))
    names = tuple(f"X{node + 1}" for node in range(n))
    scopes = _draw_scopes(names, sizes, parents, Stream(seed, _ARCS))

    # The rows of one width are drawn together, and each table takes the next of them.
    shapes = [[sizes[node] for node in scope] for scope in scopes]
    heights: Counter[int] = Counter()
    for shape in shapes:
        heights[shape[-1]] += math.prod(shape[:-1])
    stream = Stream(seed, _ROWS)
    rows = {width: stream.rows(heights[width], width, zeros) for width in sorted(heights)}
    tables = []
    for scope, shape in zip(scopes, shapes, strict=True):
        width, height = shape[-1], math.prod(shape[:-1])
        tables.append(Table(scope, rows[width][:height].reshape(shape)))
        rows[width] = rows[width][height:]

    labels = tuple(map(str, range(states.high)))
    by_size = {size: labels[:size] for size in heights}
    return Network(names, tuple(by_size[size] for size in sizes), tuple(tables), directed=True)


def _draw_scopes(
    names: tuple[str, ...], sizes: list[int], parents: Span, stream: Stream
) -> list[tuple[int, ...]]:
    scopes, total = [], 0
    for node, name in enumerate(names):
        count = min(node, stream.between(*parents))
        scope = (*sorted(stream.distinct(count, node)), node)
        shape = [sizes[member] for member in scope]
        limits.check_shape(f"the table of node {name!r}", shape)
        total += math.prod(shape)
        limits.check_total_entries(total)
        scopes.append(scope)
    return scopes
