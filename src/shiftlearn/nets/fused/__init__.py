"""The fused engine: SGD steps as Numba kernels over explicit vectors."""
