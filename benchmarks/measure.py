"""Timing and printing."""

import time
from collections.abc import Callable


def fastest(*runs: Callable[[], object], rounds: int = 5) -> list[float]:
    """The best time of each run, in seconds. They take turns, so that a noisy moment hits all alike."""
    best = [float("inf")] * len(runs)
    for warm in [False] + [True] * rounds:
        for i, run in enumerate(runs):
            start = time.perf_counter()
            run()
            if warm:
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def header(*names: str) -> None:
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def row(*cells: object) -> None:
    def shown(cell: object) -> str:
        return cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"

    print(f"| {' | '.join(map(shown, cells))} |", flush=True)
