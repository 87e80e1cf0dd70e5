"""The anytime solver."""
