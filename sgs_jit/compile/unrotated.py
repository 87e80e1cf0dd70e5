"""Scores with one copy of each table, for kernels that follow strides instead of reading rows."""

import numpy as np

from sgs_jit.compile.batches import make_batches, place_natural, place_rotated
from sgs_jit.compile.tensors import Compiled
from sgs_kernels.layout import Scores, Tensors


def unrotated(compiled: Compiled) -> Tensors:
    """The tensors with each kind of score laid out as the utilities are."""
    batches = make_batches(compiled.problem)
    natural, size = place_natural(batches)
    rotated, _ = place_rotated(batches)
    copies = {copy.batch: copy for copy in rotated}  # each batch's last has its axes as declared

    def gather(scores: Scores) -> Scores:
        if not len(scores.rows):
            return scores
        rows = np.zeros(size, scores.rows.dtype)
        for placement in natural:
            if copy := copies.get(placement.batch):
                rows[placement.start : placement.end] = scores.rows[copy.start : copy.end]
        return scores._replace(rows=rows)

    tensors = compiled.tensors
    return tensors._replace(
        additive=gather(tensors.additive), logarithmic=gather(tensors.logarithmic)
    )
