"""Backends and shards: from tensors and settings to histograms."""
