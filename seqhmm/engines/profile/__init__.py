"""Algorithms for profiles."""
