"""Kernels for profiles."""
