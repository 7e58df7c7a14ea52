"""`seqhmm hmmer --link`."""

import os
import subprocess

import pytest

from seqhmm.cli import main
from seqhmm.cli.hmmer import PROGRAMS
from tests.support.paths import DATA


@pytest.mark.slow
def test_the_commands_run_this_seqhmm_from_any_folder(cli, write, tmp_path):
    folder = tmp_path / 'it\'s a "$folder"' / "bin"
    for _ in range(2):  # the second time renews them
        cli.text("hmmer", "--link", folder)
    assert sorted(path.name for path in folder.iterdir()) == sorted(PROGRAMS)
    write("raise SystemExit('another seqhmm')", "seqhmm.py")
    sequences = write(">a\nPSPPRNFSVRVLSPRELEVSWLPPE\n", "it's $here.fa")
    arguments = [DATA / "models" / "fn3.hmm", sequences]
    environment = os.environ | {"PATH": str(folder), "PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output(["hmmalign", *arguments], cwd=tmp_path, env=environment, text=True)
    assert printed == cli.text("align", *arguments)


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), lambda path: path.symlink_to("gone")])
def test_other_files_are_kept_and_nothing_is_made(tmp_path, capfd, make):
    make(tmp_path / "nhmmer")
    assert main(["hmmer", "--link", str(tmp_path)]) == 1
    assert "nhmmer exists" in capfd.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["nhmmer"]
