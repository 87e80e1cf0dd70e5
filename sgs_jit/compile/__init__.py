"""From a network and its evidence to the kernels' padded tensors."""
