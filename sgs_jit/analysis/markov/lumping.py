"""The exact chain's flows between levels, which are a random walk's counts."""

from collections.abc import Mapping

import numpy as np

from sgs_jit.analysis.markov.absorbing import Absorbing, Mask
from sgs_jit.analysis.markov.space import Space
from sgs_jit.results.estimates import Floats
from sgs_jit.results.histogram import Integers
from sgs_jit.results.settings import Settings
from sgs_kernels.cpu.walk.moves import GAVE_UP, MOVES, OPTIMUM, STAY, Counts


def _totals(keys: Integers, values: Floats, count: int) -> Floats:
    return np.bincount(keys, values, count).astype(float)  # without keys they would be integers


def lump(
    space: Space,
    settings: Settings,
    optimal: Mask,
    starts: Mapping[str, Floats],
    weights: Floats,
    cut_off: Floats,
) -> Counts:
    """`weights` and `cut_off` are by state of the whole search's chain."""
    top = len(space.states)
    level = np.where(optimal, top, np.minimum(space.agreement(space.best()), top - 1))

    def by_level(values: Floats) -> Floats:
        return _totals(level, values.reshape(-1, space.size).sum(axis=0), top + 1)

    def flows(chain: Absorbing) -> Floats:
        levels = np.resize(level, len(chain.ended))
        mass = weights.reshape(-1, len(levels)).sum(axis=0)
        source, moves = np.repeat(levels, np.diff(chain.moves.indptr)), chain.moves
        target = levels[moves.indices]
        move = np.where(target == top, OPTIMUM, STAY + target - source)
        flow = moves.data * np.repeat(mass, np.diff(moves.indptr))
        table = _totals(source * len(MOVES) + move, flow, (top + 1) * len(MOVES)).reshape(
            top + 1, -1
        )
        table[:, GAVE_UP] = by_level(mass * chain.ended)
        return table

    counts = (
        [by_level(start) for start in starts.values()],
        [
            share * flows(space.chain({name: 1.0}, optimal, settings.give_up))
            for name, share in settings.search.items()
        ],
        by_level(cut_off),
    )
    return Counts(*(np.array(part)[..., None] for part in counts))
