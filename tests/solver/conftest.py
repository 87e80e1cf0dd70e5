import pytest

from sgs_jit.solver import parts, portfolio, prover


@pytest.fixture
def feeble(monkeypatch):
    """Budgets so small that a network which can be enumerated needs every part of the solver."""
    monkeypatch.setattr(parts, "CHEAP_MESSAGE", 2)
    monkeypatch.setattr(parts, "MOST_CHEAP_MESSAGE", 2)
    monkeypatch.setattr(parts, "CHEAP_WORK", -1e18)
    monkeypatch.setattr(prover, "FIRST_WORK", 10)
    monkeypatch.setattr(prover, "WORK_PER_ENTRY", 0.05)
    monkeypatch.setattr(prover, "EXACT_EXCESS", 1e-3)
    monkeypatch.setattr(portfolio, "HEAD_START", 0.002)
