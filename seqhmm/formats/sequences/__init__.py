"""Readers that turn files and objects into batches."""
