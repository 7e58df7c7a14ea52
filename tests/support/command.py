"""Running the `seqhmm` command and reading its tables."""

import subprocess
import sys

from seqhmm.cli import main

COMMAND = [sys.executable, "-m", "seqhmm"]


def run(*arguments, **options):
    """Run the command in a process of its own."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=200, check=False, **options)


def parse(text):
    """Read TSV as one dictionary of strings a row."""
    header, *lines = (line.split("\t") for line in text.removesuffix("\n").split("\n"))
    return [dict(zip(header, line, strict=True)) for line in lines]


class Cli:
    """The command, run in this process. Tests get one from the fixture `cli`."""

    def __init__(self, capfd, folder):
        self.capfd = capfd
        self.folder = folder

    def text(self, *arguments):
        """Return the standard output of a command that succeeds."""
        status = main(list(map(str, arguments)))
        out, err = self.capfd.readouterr()
        assert status == 0, err
        return out

    def rows(self, *arguments):
        """Return the rows that `score` prints."""
        return parse(self.text("score", *arguments))

    def error(self, *arguments):
        """Return the one message of a `score` that fails and leaves no file behind."""
        before = set(self.folder.iterdir())
        status = main(["score", *map(str, arguments), "-o", str(self.folder / "out.tsv")])
        lines = [line for line in self.capfd.readouterr().err.splitlines() if "compiling" not in line]
        assert status == 1
        assert set(self.folder.iterdir()) == before
        (message,) = lines
        assert message.startswith("seqhmm: error: ")
        return message
