"""A network of binary nodes whose tables are constant or hold only 0 and 1, as a list of its zeros.

*Literal* 2v + s says that node v has state s. A *nogood* is the literals of one zero entry. A
clause has one, and an xor of three has four. Counts of nogoods give the utility and every gain.
"""

from typing import NamedTuple

from sgs_kernels.layout import Array

WIDTH = 32  # chains at a time, mostly in 8-bit lanes
MOST_OCCURRENCES = 63  # of a literal, so that a difference of gains fits a lane


class Formula(NamedTuple):
    """Literals are stored times WIDTH, as offsets into the lanes' arrays."""

    nodes: int
    uniform: bool  # FS draws what UN draws
    # Nogoods of up to three literals, padded with literal 2 * nodes, which always holds.
    triples: Array
    triples_end: int
    # Longer ones, each as its length and then its literals.
    longer: Array
    longer_end: int
    # With n nogoods holding, an explanation's `zeros` and `total` are these plus n times the steps.
    zeros: int
    total: int
    zeros_step: int
    total_step: int
