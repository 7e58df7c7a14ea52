"""Readers and writers, and the opening of their files."""
