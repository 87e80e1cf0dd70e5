"""CUDA kernels and their launcher. Files and functions are named as in `cpu`."""
