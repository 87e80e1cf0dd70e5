"""Settings as the kernels take them."""

import numpy as np

from sgs_jit.compile.scores import thresholds
from sgs_jit.compile.tensors import Compiled
from sgs_jit.results.settings import Portfolio, Settings
from sgs_kernels.layout import INITIALIZERS, LANES, OPERATORS, UNLIMITED, Array, Plan


def _thresholds(portfolio: Portfolio, names: tuple[str, ...]) -> Array:
    weights = [portfolio.get(name, 0.0) for name in names]
    return thresholds(np.array(weights + [0.0] * (LANES - len(names))))


def _budget(limit: int | None) -> int:
    return UNLIMITED if limit is None else limit


def make_plan(compiled: Compiled, settings: Settings) -> Plan:
    return Plan(
        initializers=_thresholds(settings.init, INITIALIZERS),
        operators=_thresholds(settings.search, OPERATORS),
        key0=settings.seed & 0xFFFFFFFF,
        key1=settings.seed >> 32,
        goal=compiled.utility.goal(settings.target),
        max_flips=_budget(settings.max_flips),
        max_tries=_budget(settings.max_tries),
        max_run_flips=_budget(settings.max_run_flips),
        give_up=int(settings.give_up),
    )
