"""Sweeps over the sparse matrix of an absorbing chain."""
