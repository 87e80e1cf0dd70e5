"""Markov models of a search: the exact chain, random walks and response curves."""
