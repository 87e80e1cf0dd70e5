"""How every plot starts: its subject is checked, and it gets Matplotlib axes."""

from typing import TYPE_CHECKING

from sgs_jit.model.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def expect(value: object, kind: type, source: str) -> None:
    """Each plot takes one kind of result, and a sample is easily passed for its analysis."""
    if not isinstance(value, kind):
        raise InputError(f"this plot takes {source}, not a {type(value).__name__}.")


def given_or_new(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def blank(ax: "Axes", reason: str) -> "Axes":
    """Says why there is nothing to draw."""
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center")
    return ax
