"""Algorithms for general models."""
