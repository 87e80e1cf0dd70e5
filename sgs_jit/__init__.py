"""A batch engine for Stochastic Greedy Search in Bayesian networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sgs_jit.api.generate import generate
    from sgs_jit.api.info import info
    from sgs_jit.api.sample import sample
    from sgs_jit.model.errors import ImpossibleEvidenceError, InputError
    from sgs_jit.results.sample import Interrupted, SampleResult

__version__ = "0.1.0"

__all__ = [
    "ImpossibleEvidenceError",
    "InputError",
    "Interrupted",
    "SampleResult",
    "generate",
    "info",
    "sample",
]

# Names are imported when first used, so that `--help` does not wait for NumPy and Numba.
_HOMES = {
    "ImpossibleEvidenceError": "model.errors",
    "InputError": "model.errors",
    "Interrupted": "results.sample",
    "SampleResult": "results.sample",
}


def __getattr__(name: str) -> Any:
    if name not in (
        *__all__,
        "analyze",
        "hitting_time",
        "sweep",
        "merge",
        "compare",
        "tune",
        "convert",
    ):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
