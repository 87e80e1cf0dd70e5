"""The kernels of exact inference and of the anytime solver."""
