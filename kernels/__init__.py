"""Compiled kernels (Triton for CUDA, Numba for the CPU), each with a plain torch twin."""
