"""Rows that share a key."""

import numpy as np


def grouped(keys: np.ndarray) -> list[np.ndarray]:
    """The positions of each distinct key, in order, by rising key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
