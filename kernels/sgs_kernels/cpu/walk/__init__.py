"""Sampled chains, counted for the Markov models of a search."""
