"""What the lanes and clause kernels share: a network as a list of its zeros.

A *formula* has binary nodes, and tables that are constant or hold only 0 and 1. *Literal* 2v + s
says that node v has state s. A *nogood* is the literals of one zero entry: a clause has one, and an
xor of three has four. It is *broken* when they all hold. Counts of nogoods give the utility and
every gain.
"""

from typing import NamedTuple

from sgs_kernels.cpu.jit import inline
from sgs_kernels.layout import Plan


class Utility(NamedTuple):
    """With n nogoods broken, `zeros` and `total` are these plus n times the steps."""

    zeros: int
    total: int
    zeros_step: int
    total_step: int


@inline
def most_broken(utility: Utility, plan: Plan) -> int:
    """The most broken nogoods with which the target is met, or -1."""
    if utility.zeros or utility.total < plan.goal:
        return -1
    return 0 if utility.zeros_step else (utility.total - plan.goal) // -utility.total_step
