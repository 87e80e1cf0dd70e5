"""A batch engine for Stochastic Greedy Search in Bayesian networks."""

__version__ = "0.1.0"
