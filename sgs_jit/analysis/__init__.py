"""What samples and chains say about a search. docs/analysis.md describes each name."""

from importlib import import_module
from typing import Any

# Name -> its module. Each is imported when first used, since SciPy and Matplotlib load slowly.
_HOMES = {
    "Analysis": "analysis.summary",
    "plot_distribution": "report.sample_plots",
    "plot_fits": "report.sample_plots",
    "plot_restarts": "report.sample_plots",
    "plot_speedups": "report.sample_plots",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"sgs_jit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
