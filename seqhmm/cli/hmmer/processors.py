"""How many threads a program uses, and the line that says how long it took."""

import os

from seqhmm.cli.hmmer.flags import COUNT, Flags

_DEFAULT_WORKERS = 2


def add_cpu_flag(flags: Flags) -> None:
    """Declare `--cpu`, which is None unless it is given or HMMER_NCPU is set."""
    meaning = f"threads; default: HMMER_NCPU, else {_DEFAULT_WORKERS}"
    flags.add_argument("--cpu", type=COUNT, metavar="N", default=os.environ.get("HMMER_NCPU") or None, help=meaning)


def thread_count(cpu: int | None) -> int:
    """Turn `--cpu` into `threads`. HMMER counts only workers, so its 0 is one thread."""
    from seqhmm.support.parallel import MAX_THREADS  # late, to keep `-h` quick

    return _DEFAULT_WORKERS if cpu is None else min(max(cpu, 1), MAX_THREADS)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours:02}:{minutes:02}:{seconds:05.2f}"


def time_line(started: os.times_result) -> str:
    """Word HMMER's line of the time since `started`, which `os.times` gave."""
    now = os.times()
    user, system = now.user - started.user, now.system - started.system
    elapsed = now.elapsed - started.elapsed
    return f"# CPU time: {user:.2f}u {system:.2f}s {_clock(user + system)} Elapsed: {_clock(elapsed)}\n"
