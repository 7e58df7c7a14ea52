"""A call leaves nothing behind that changes the next, and keeps little."""

import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import seqhmm
from seqhmm.support.parallel import Workers
from seqhmm.tasks.score import scorer
from tests.support.models import random_model
from tests.support.paths import DATA

RECORDS = ["ACGT" * 15000, "GTAC" * 10]
SHORT = ["CTTCATGTGAAAGCAGACGTAAGTCA", "GTNAC" * 5]


def traced(call, interrupt_at=None):
    """Count the lines of seqhmm that a call runs in this thread, raising KeyboardInterrupt before one of them."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if "seqhmm" not in frame.f_globals.get("__name__", ""):
            return None
        lines += event == "line"
        if lines == interrupt_at:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(None)
    return lines


CALLS = {
    "score": ("splice", lambda model: seqhmm.score(model, RECORDS, threads=1)),
    "chunks": ("cpg", lambda model: seqhmm.score(model, RECORDS, threads=1)),
    "library": ("cpg-plus,cpg-minus,splice", lambda model: seqhmm.score(model, SHORT, threads=1)),
    "p-values": ("splice", lambda model: seqhmm.score(model, [SHORT[0], SHORT[1] + "A"], p_values=True, threads=1)),
    "viterbi": ("cpg", lambda model: seqhmm.decode(model, RECORDS, threads=1)),
    "posterior": ("cpg", lambda model: seqhmm.decode(model, RECORDS, method="posterior", threads=1)),
    "forward": ("splice", lambda model: model.forward(SHORT[0]).values.tolist()),
    "sample": ("splice", lambda model: [drawn.seq for drawn in seqhmm.sample(model, 3, length=30)]),
    "profile": (DATA / "models" / "MADE1.hmm", lambda model: model.log_prob(SHORT[0])),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.slow
def test_an_interrupt_does_not_change_the_next_call(name):
    source, call = CALLS[name]
    unused = pickle.dumps(seqhmm.load(source))
    expected = call(pickle.loads(unused))
    model = pickle.loads(unused)
    lines, interrupts = traced(lambda: call(model)), 0
    for line in np.random.default_rng(0).integers(1, lines, 6 if name == "p-values" else 40).tolist():
        model = pickle.loads(unused)
        try:
            traced(lambda model=model: call(model), line)
        except KeyboardInterrupt:
            interrupts += 1
        assert call(model) == expected, line
    assert interrupts > 3


def test_the_scores_that_an_interrupt_used_to_lose():
    assert seqhmm.score("splice", RECORDS)["bits"].to_pylist() == pytest.approx([-12.496222, -2.498580], abs=1e-6)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stray_stop_iteration_is_not_the_end_of_the_input(threads):
    def stray(_):
        return next(iter([]))

    with pytest.raises(RuntimeError), Workers(threads) as workers:
        list(workers.in_order(stray, [1, 2], lambda _: 1, 10))
    with pytest.raises(RuntimeError):
        seqhmm.score("cpg", DATA / "lambda.fa", threads=threads, progress=stray)


def allocated(call):
    """The bytes that a call leaves allocated, and the most that it had."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("length", [30, 30_000])
def test_a_large_library_keeps_little_for_end_states_and_nulls(monkeypatch, length):
    monkeypatch.setattr(scorer, "_KEPT_TABLES", 0)
    rng = np.random.default_rng(0)
    models = [random_model(rng, 12, end=True) for _ in range(21)]
    for model in models:
        model.null = random_model(rng, 8)
    seqhmm.score(models.pop(), ["A" * length])  # compiles
    library = seqhmm.Library(models)
    kept, _ = allocated(lambda: seqhmm.score(library, ["A" * length], threads=1))
    assert kept / len(library) < 100_000


class Counted:
    """An output that keeps only the size of each write."""

    def __init__(self):
        self.sizes = []

    def write(self, data):
        self.sizes.append(len(data))

    def flush(self):
        pass


def test_rows_with_a_long_id_are_written_in_small_parts():
    output = Counted()
    seqhmm.score("cpg", {"x" * 30_000: "ACGT" * 1000}, window=100, step=1, output=output)
    assert sum(output.sizes) > 3900 * 30_000
    assert max(output.sizes) < 5_000_000
