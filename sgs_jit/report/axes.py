"""The Matplotlib axes that a plot draws on."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def given_or_new(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def blank(ax: "Axes", reason: str) -> "Axes":
    """Says why there is nothing to draw."""
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center")
    return ax
