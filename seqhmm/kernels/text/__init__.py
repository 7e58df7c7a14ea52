"""Kernels that parse and print text."""
