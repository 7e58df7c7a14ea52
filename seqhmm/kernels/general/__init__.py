"""Kernels for general models."""
