"""The tensors as the CUDA kernels read them, and the memory of their chains.

A chain keeps each table's current entry and no row offsets, so that many fit in shared memory.
Scores therefore come in the layout of `Tensors.utilities`, and are reached by strides.
"""

from typing import NamedTuple

import numpy as np

from sgs_kernels.layout import LANES, Array, Graph, Tensors, record_type

MAX_THREADS = 512  # in a block; leaves each 128 registers
SHORT_BINS = 64
NO_BEST = 2**31 - 1  # as a number of zeros
BEGIN, RESUME, CENSOR = range(3)  # what a launch does

NODE = record_type(np.int32, "states score use use_end pair pair_end")
USE = record_type(np.int32, "node table stride")

# A table that a flipped node shares with `node`, and the stride of each in it. `marks` is set in
# one pair for each two nodes, so that a single lane marks `node` as stale.
PAIR = record_type(np.int32, "table source_stride node stride score score_end marks")

# The registers of a chain, saved between launches.
STATUS = np.dtype(
    record_type(np.int64, "run flips tries try_flips total best_total").descr
    + record_type(np.int32, "phase zeros best_zeros turn").descr
)
BEST = record_type(np.int64, "zeros total run")

NETWORK_ARRAYS = (
    *("nodes", "tables", "terms", "uses", "pairs", "levels", "utilities", "thresholds"),
    *("additive", "logarithmic", "vertices", "axes", "entries", "successors", "lists"),
)
CHAIN_ARRAYS = (
    *("state", "entry", "additive_score", "log_score", "stale", "additive_best", "additive_ties"),
    *("additive_mass", "log_best", "log_ties", "log_mass", "best_state", "shuffled", "parent"),
    *("tree", "cursor", "order", "vertex_state", "inputs", "belief", "message"),
)

# A launch's one argument by value: the plan, the shard, and where each array starts.
JOB = np.dtype(
    record_type(np.int64, "key0 key1 goal max_flips max_tries max_run_flips").descr
    + record_type(np.int64, "penalty forest_penalty first count cycles").descr
    + np.dtype([("initializers", np.int32, LANES), ("operators", np.int32, LANES)]).descr
    + record_type(
        np.int32,
        "give_up mode rows patience fraction_bits node_count score_count use_count level_count "
        "vertex_count belief_count network_bytes tile_bytes spare_bytes",
    ).descr
    + record_type(
        np.uint32, " ".join(f"{name}_at" for name in NETWORK_ARRAYS + CHAIN_ARRAYS)
    ).descr,
    align=True,
)


class Variant(NamedTuple):
    """What the source is specialised for."""

    team: int  # lanes per chain: 1 or 32
    shared_network: bool
    shared_chains: bool
    compact: bool  # states fit 8 bits and entries 16, instead of 16 and 32
    wide_scores: bool
    uses_additive: bool
    uses_logarithmic: bool
    uses_forest: bool

    @property
    def state_type(self) -> type:
        return np.uint8 if self.compact else np.uint16

    @property
    def offset_type(self) -> type:
        return np.uint16 if self.compact else np.int32

    @property
    def score_type(self) -> type:
        return np.int64 if self.wide_scores else np.int32


def variant_for(tensors: Tensors, team: int) -> Variant:
    most_states = tensors.graph.nodes["states"].max(initial=0)
    return Variant(
        team=team,
        shared_network=False,
        shared_chains=False,
        compact=bool(most_states < 2**8 and len(tensors.utilities) <= 2**16),
        wide_scores=tensors.additive.rows.dtype == np.int64,
        uses_additive=len(tensors.additive.rows) > 0,
        uses_logarithmic=len(tensors.logarithmic.rows) > 0,
        uses_forest=len(tensors.forest.vertices) > 0,
    )


def _lay_out(sizes: dict[str, int]) -> tuple[dict[str, int], int]:
    """Each array's offset, as a field of JOB, and the total size. All are multiples of 16."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[f"{name}_at"] = end
        end += -(-size // 16) * 16
    return offsets, end


def _records(dtype: np.dtype[np.void], *columns: Array) -> Array:
    return np.stack(columns, axis=1).astype(np.int32).view(dtype).ravel()


def _connections(graph: Graph) -> tuple[Array, Array, Array]:
    """The NODE, USE and PAIR records."""
    states, count = graph.nodes["states"], len(graph.nodes)
    score = states.cumsum() - states
    node = np.arange(count).repeat(graph.nodes["use_end"] - graph.nodes["use"])
    table, stride = graph.uses["table"], graph.uses["stride"]

    # Each use is paired with every other use of its table.
    by_table, arities = np.argsort(table, kind="stable"), np.bincount(table)
    arity = arities[table]
    source = np.arange(len(table)).repeat(arity)
    within = np.arange(len(source)) - (arity.cumsum() - arity)[source]
    target = by_table[(arities.cumsum() - arities)[table[source]] + within]
    source, target = source[source != target], target[source != target]
    other = node[target]
    marks = np.zeros(len(source), bool)
    marks[np.unique(node[source] * count + other, return_index=True)[1]] = True
    ends = np.searchsorted(node[source], np.arange(count + 1))

    uses = graph.nodes["use"], graph.nodes["use_end"]
    scores = score[other], (score + states)[other]
    return (
        _records(NODE, states, score, *uses, ends[:-1], ends[1:]),
        _records(USE, node, table, stride),
        _records(PAIR, table[source], stride[source], other, stride[target], *scores, marks),
    )


def _levels(graph: Graph) -> Array:
    """Cuts the tables, which are in order of drawing, wherever one needs a node just drawn."""
    levels, parents = [0], graph.terms["node"].tolist()
    drawn: set[int] = set()
    for index, (term, end, child) in enumerate(
        graph.tables[["term", "term_end", "child"]].tolist()
    ):
        if not drawn.isdisjoint(parents[term:end]):
            levels.append(index)
            drawn.clear()
        drawn.add(child)
    return np.array([*levels, len(graph.tables)], np.int32)


def pack_network(tensors: Tensors) -> tuple[Array, dict[str, int]]:
    """All read-only arrays as one block of bytes, and the fields of JOB that describe it."""
    graph, forest = tensors.graph, tensors.forest
    nodes, uses, pairs = _connections(graph)
    levels = _levels(graph)
    arrays = (
        *(nodes, graph.tables, graph.terms, uses, pairs, levels),
        *(tensors.utilities, tensors.thresholds, tensors.additive.rows, tensors.logarithmic.rows),
        *(forest.vertices, forest.axes, forest.entries, forest.successors, forest.lists),
    )
    sizes = {name: array.nbytes for name, array in zip(NETWORK_ARRAYS, arrays, strict=True)}
    offsets, size = _lay_out(sizes)
    if size >= 2**31:
        raise MemoryError("the network's tensors exceed 2 GiB")
    block = np.zeros(size, np.uint8)
    for offset, array in zip(offsets.values(), arrays, strict=True):
        block[offset : offset + array.nbytes] = array.view(np.uint8)
    return block, offsets | {
        "network_bytes": size,
        "node_count": len(nodes),
        "score_count": int(nodes["states"].sum()),
        "use_count": len(uses),
        "level_count": len(levels) - 1,
        "vertex_count": len(forest.vertices),
        "belief_count": int(forest.vertices["states"].sum()),
        "fraction_bits": tensors.logarithmic.fraction_bits,
        "penalty": tensors.logarithmic.penalty,
        "forest_penalty": forest.penalty,
    }


def chain_fields(tensors: Tensors, variant: Variant) -> dict[str, int]:
    """The fields of JOB that describe a warp's tile and spare memory (see chain.cuh)."""
    states, forest = tensors.graph.nodes["states"], tensors.forest
    nodes, scores, vertices = len(states), int(states.sum()), len(forest.vertices)
    state, score = np.dtype(variant.state_type).itemsize, np.dtype(variant.score_type).itemsize
    additive, log, cached = (
        variant.uses_additive,
        variant.uses_logarithmic,
        nodes * (variant.team > 1),
    )
    tile = {
        "state": nodes * state,
        "entry": len(tensors.graph.tables) * np.dtype(variant.offset_type).itemsize,
        "additive_score": additive * scores * score,
        "log_score": log * scores * 8,
        "stale": cached,
        "additive_best": additive * cached * score,
        "additive_ties": additive * cached * state,
        "additive_mass": additive * cached * 8,
        "log_best": log * cached * 8,
        "log_ties": log * cached * state,
        "log_mass": log * cached * 8,
    }
    spare = {
        "best_state": nodes * state,
        "shuffled": len(forest.successors) * 4,
        **dict.fromkeys(("parent", "tree", "cursor", "order", "vertex_state"), vertices * 4),
        "inputs": int((forest.vertices["axis_end"] - forest.vertices["axis"]).max(initial=0)) * 4,
        "belief": int(forest.vertices["states"].sum()) * 8,
        "message": int(forest.vertices["states"].max(initial=0)) * 8,
    }
    fields: dict[str, int] = {}
    for name, sizes in ("tile_bytes", tile), ("spare_bytes", spare):
        offsets, size = _lay_out({key: size * 32 // variant.team for key, size in sizes.items()})
        fields |= offsets | {name: max(size, 16)}
    return fields
