"""Vector values and compilation for the Numba kernels."""
