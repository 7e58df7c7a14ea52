import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from seqhmm.cli import main

# Kernels have no bounds checks in use; tests compile them with, so a stray index fails instead of passing by luck.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the large public test data is not beside the checkout")
COMMAND = [sys.executable, "-m", "seqhmm"]


def run(*arguments, **options):
    """The command in a process of its own."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=200, check=False, **options)


def parse(text):
    header, *lines = (line.split("\t") for line in text.removesuffix("\n").split("\n"))
    return [dict(zip(header, line, strict=True)) for line in lines]


@pytest.fixture(scope="session", autouse=True)
def no_cluster(tmp_path_factory):
    """Snakemake's SLURM plugin runs scontrol as it is imported, and waits for seconds if no controller answers."""
    stubs = tmp_path_factory.mktemp("stubs")
    (stubs / "scontrol").symlink_to(shutil.which("false"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(stubs), prepend=os.pathsep)
        yield


@pytest.fixture
def write(tmp_path):
    def write(content, name="in.fa"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Cli:
    """The command in this process."""

    def __init__(self, capfd, folder):
        self.capfd, self.folder = capfd, folder

    def text(self, *arguments):
        status = main(list(map(str, arguments)))
        out, err = self.capfd.readouterr()
        assert status == 0, err
        return out

    def rows(self, *arguments):
        return parse(self.text("score", *arguments))

    def error(self, *arguments):
        """The one message of a `score` that fails and leaves no file behind."""
        before = set(self.folder.iterdir())
        status = main(["score", *map(str, arguments), "-o", str(self.folder / "out.tsv")])
        lines = [line for line in self.capfd.readouterr().err.splitlines() if "compiling" not in line]
        assert status == 1
        assert set(self.folder.iterdir()) == before
        (message,) = lines
        assert message.startswith("seqhmm: error: ")
        return message


@pytest.fixture
def cli(capfd, tmp_path):
    return Cli(capfd, tmp_path)
