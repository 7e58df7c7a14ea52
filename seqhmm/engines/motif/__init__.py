"""Motifs prepared for the kernels."""
