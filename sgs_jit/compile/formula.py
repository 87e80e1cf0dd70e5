"""Recognising the small formulas that the lanes kernel can search."""

import numpy as np

from sgs_jit.compile.batches import make_batches
from sgs_jit.compile.scores import utility_scores
from sgs_jit.compile.tensors import Compiled
from sgs_kernels.cpu.lanes.layout import MOST_OCCURRENCES, WIDTH, Formula

# The lanes kernel recounts everything at each step. Near these sizes the general one catches up.
MOST_NODES = 256
MOST_LITERALS = 2000


def as_formula(compiled: Compiled) -> Formula | None:
    """The problem as nogoods, if it has that form and is small."""
    problem = compiled.problem
    nodes = len(problem.free)
    if not 0 < nodes <= MOST_NODES or set(problem.states) != {2}:
        return None
    batches, nogoods, literals, uniform = make_batches(problem), [], 0, True
    for batch in batches:
        constant = batch.flat.min(axis=1) == batch.flat.max(axis=1)
        boolean = np.isin(batch.flat, (0, 1)).all(axis=1)
        # A large constant could round the 1s away in the additive scores.
        constant &= batch.flat[:, 0] <= 1
        if not (constant | boolean).all() or (batch.shape and not batch.largest.all()):
            return None
        uniform &= not batch.conditional or bool(constant.all())
        literals += int(np.count_nonzero(batch.flat == 0, axis=1)[batch.which].sum()) * len(
            batch.shape
        )
        if literals > MOST_LITERALS:
            return None
        for scope, which in zip(batch.scopes, batch.which, strict=True):
            if batch.shape:
                nogoods += (2 * scope + np.argwhere(batch.values[which] == 0)).tolist()
    if not nogoods or np.bincount(np.concatenate(nogoods)).max() > MOST_OCCURRENCES:
        return None

    triples = [
        n for nogood in nogoods if len(nogood) <= 3 for n in [*nogood, 2 * nodes, 2 * nodes][:3]
    ]
    longer = [
        n
        for nogood in nogoods
        if len(nogood) > 3
        for n in (len(nogood), *np.multiply(nogood, WIDTH))
    ]
    # The utility entries with every table at its largest.
    entries, scale = utility_scores(batches, additive=compiled.utility.additive)
    tops = [
        entry
        for batch in batches
        for entry in np.take_along_axis(
            entries[batch].reshape(batch.flat.shape), batch.flat.argmax(axis=1, keepdims=True), 1
        )[batch.which, 0].tolist()
    ]
    return Formula(
        nodes=nodes,
        uniform=uniform,
        triples=np.array(triples, np.int32) * WIDTH,
        triples_end=len(triples),
        longer=np.array(longer, np.int32),
        longer_end=len(longer),
        zeros=sum(entry & 1 for entry in tops),
        total=sum(tops),
        zeros_step=int(not scale.additive),
        total_step=-(2 << scale.fraction_bits) if scale.additive else 1,
    )
