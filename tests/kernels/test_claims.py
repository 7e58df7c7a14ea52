"""Claims on a compilation."""

import os
import time

import pytest

from seqhmm.kernels.compiler import claims


def test_a_claim_waits_for_its_holder_and_ends_even_with_an_error(tmp_path, monkeypatch):
    path, waits = tmp_path / "x.claim", []

    def release_at_the_third_wait(seconds):
        waits.append(seconds)
        if len(waits) == 3:
            path.unlink()

    path.touch()
    monkeypatch.setattr(time, "sleep", release_at_the_third_wait)
    with pytest.raises(ZeroDivisionError), claims.claim(path):
        assert (len(waits), path.exists()) == (3, True)
        raise ZeroDivisionError
    assert not path.exists()


def test_an_old_claim_is_taken_over_at_once(tmp_path, monkeypatch):
    path = tmp_path / "x.claim"
    path.touch()
    os.utime(path, (0, 0))
    monkeypatch.delattr(time, "sleep")
    with claims.claim(path):
        pass
    assert not path.exists()


def test_patience_ends_even_with_a_claim_from_the_future(tmp_path, monkeypatch):
    path = tmp_path / "x.claim"
    path.touch()
    os.utime(path, (time.time() + 1e6,) * 2)
    monkeypatch.setattr(claims, "PATIENCE_SECONDS", 0.1)
    with claims.claim(path):
        pass
    assert not path.exists()


def test_work_goes_on_where_no_claim_can_be_made(tmp_path):
    with claims.claim(tmp_path / "missing" / "x.claim"):
        assert not list(tmp_path.iterdir())
