"""Kernels for motifs."""
