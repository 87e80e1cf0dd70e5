"""How a random walk's counts are laid out."""

from typing import NamedTuple

from sgs_kernels.layout import Array

# What a step does. Reaching the target is OPTIMUM from any level, and never UP.
MOVES = ("down", "stay", "up", "optimum", "gave_up")
DOWN, STAY, UP, OPTIMUM, GAVE_UP = range(len(MOVES))

# Run r is counted in batch r mod BATCHES. The batches are independent, and give the errors.
BATCHES = 32


class Counts(NamedTuple):
    starts: Array  # by (initializer, level, batch)
    moves: Array  # by (operator, level, move, batch)
    cut_off: Array  # by (level, batch)
