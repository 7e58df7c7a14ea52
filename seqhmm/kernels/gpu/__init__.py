"""Kernels for NVIDIA GPUs, in numba-cuda. Importing any of them loads CUDA."""
