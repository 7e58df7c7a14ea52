"""The manual's examples run, and print what it says they do."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import seqhmm
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|toml|console)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in "data", "workflows":
        Path(name).symlink_to(ROOT / name)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path("example.toml").write_text(text, "utf-8")
            assert seqhmm.load("example.toml").states
        else:
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True)
                assert (done.returncode, done.stdout) == (0, shown), done.stderr
