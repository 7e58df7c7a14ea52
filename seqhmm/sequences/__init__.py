"""Alphabets, and sequences as arrays of codes."""
