"""Compiled loops: arrays in, arrays out. Callers check the input and own all memory."""
