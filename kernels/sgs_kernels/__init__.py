"""The kernels of sgs-jit: arrays in, arrays out. Nothing here is public."""
