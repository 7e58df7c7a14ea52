"""HMMER's own Forward bit score (local multihit, null1, no null2) for every sequence.

It calls the HMMER library inside the pyhmmer 0.12.3 Linux wheel. Files may be gzipped.
"""

import ctypes as c
import gzip
import platform
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

_H = c.CDLL(str(distribution("pyhmmer").locate_file("pyhmmer.libs/liblibhmmer.so")))
_LIBM = c.CDLL("libm.so.6")
_LOCAL = 1  # HMMER's code for local multihit mode
_EOF = 3  # and for the end of a file
_MXCSR = 7  # the place of the SSE control word in glibc's fenv_t
_FLUSH_SUBNORMALS = 0x8040  # its bits FTZ and DAZ


class _Hmm(c.Structure):  # the leading fields of HMMER's model structure
    _fields_ = (("M", c.c_int), ("tables", c.c_void_p * 3), ("name", c.c_char_p))


def _read(path: str | Path) -> bytes:
    data = Path(path).read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def _create(stack: ExitStack, kind: str, *args: object) -> c.c_void_p:
    create = getattr(_H, f"{kind}_Create")
    create.restype = c.c_void_p
    pointer = c.c_void_p(create(*args))
    stack.callback(getattr(_H, f"{kind}_Destroy"), pointer)
    return pointer


def _score(hmm: _Hmm, abc: c.c_void_p, seqs: Sequence[str]) -> tuple[np.ndarray, float]:
    codes = [c.create_string_buffer(len(s) + 2) for s in seqs]
    for i, (s, code) in enumerate(zip(seqs, codes, strict=True)):
        if "\0" in s or _H.esl_abc_Digitize(abc, s.encode("ascii"), code):
            raise ValueError(f"sequence {i} has a symbol outside the model's alphabet")
    bits = np.full(len(seqs), -np.inf)
    seconds = 0.0
    with ExitStack() as stack:
        if platform.machine() == "x86_64":  # flush subnormals to zero, like hmmsearch
            env = (c.c_uint32 * 8)()
            _LIBM.fegetenv(env)
            stack.callback(_LIBM.fesetenv, env)
            _LIBM.fesetenv((c.c_uint32 * 8)(*env[:_MXCSR], env[_MXCSR] | _FLUSH_SUBNORMALS))
        bg = _create(stack, "p7_bg", abc)
        gm = _create(stack, "p7_profile", hmm.M, abc)
        om = _create(stack, "p7_oprofile", hmm.M, abc)
        ox = _create(stack, "p7_omx", hmm.M, 0, max(map(len, seqs), default=0))
        failed = _H.p7_ProfileConfig(c.byref(hmm), bg, gm, 100, _LOCAL)
        if failed or _H.p7_oprofile_Convert(gm, om):
            raise ValueError(f"HMMER cannot make a profile of {hmm.name.decode()}")
        fwd = c.c_float()
        null = c.c_float()
        forward = _H.p7_ForwardParser
        out = c.byref(fwd)
        for i, (n, code) in enumerate(zip(map(len, seqs), codes, strict=True)):
            if not seqs[i].strip("*-._~"):  # no residue, so no path
                continue
            _H.p7_oprofile_ReconfigLength(om, n)
            _H.p7_bg_SetLength(bg, n)
            _H.p7_bg_NullOne(bg, code, n, c.byref(null))
            start = time.perf_counter()
            failed = forward(code, n, om, ox, out)
            seconds += time.perf_counter() - start
            bits[i] = np.nan if failed else (fwd.value - null.value) / np.log(2)
    return bits, seconds


def _run(path: str | Path, seqs: Sequence[str]) -> list[tuple[str, np.ndarray, float]]:
    if isinstance(seqs, str):
        raise TypeError("expected a list of sequences, not one string")
    _H.esl_exception_SetHandler(_H.esl_nonfatal_handler)  # status codes, not abort()
    file = c.c_void_p()
    abc = c.c_void_p()
    hmm = c.POINTER(_Hmm)()
    rows = []
    with tempfile.NamedTemporaryFile() as plain, ExitStack() as stack:
        Path(plain.name).write_bytes(_read(path))
        if _H.p7_hmmfile_OpenNoDB(plain.name.encode(), None, c.byref(file), None):
            raise ValueError(f"{path} is not a HMMER profile file")
        stack.callback(_H.p7_hmmfile_Close, file)
        stack.callback(_H.esl_alphabet_Destroy, abc)
        while not (status := _H.p7_hmmfile_Read(file, c.byref(abc), c.byref(hmm))):
            try:
                rows.append((hmm[0].name.decode(), *_score(hmm[0], abc, seqs)))
            finally:
                _H.p7_hmm_Destroy(hmm)
    if status != _EOF or not rows:
        raise ValueError(f"HMMER cannot read model {len(rows) + 1} of {path}")
    return rows


def forward_bits(hmm_path: str | Path, sequences: Sequence[str]) -> np.ndarray:
    """Bits as [models, sequences]; -inf without a residue, NaN where HMMER fails."""
    return np.array([bits for _, bits, _ in _run(hmm_path, sequences)])


def forward_seconds(hmm_path: str | Path, sequences: Sequence[str]) -> float:
    """Wall time inside p7_ForwardParser alone, over all models, on one thread."""
    return sum(seconds for _, _, seconds in _run(hmm_path, sequences))
