"""The Python interface explains itself, and agrees with the command line and the manual."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields
from typing import Any

import pytest
import typer

import seqhmm
from seqhmm.cli.application import app
from seqhmm.support.options import HELP
from seqhmm.tasks.score.schema import COLUMNS
from tests.support.manual import PAGES
from tests.support.paths import DATA

MANUAL = "".join(path.read_text("utf-8") for page, path in PAGES.items() if page.startswith("commands/"))
OUTPUT_OPTIONS = {"output", "format", "invert", "paired", "mate_output"}


def options_of(function):
    """The keyword-only parameters with their defaults, but for those of the output."""
    parameters = inspect.signature(function).parameters.values()
    assert all(each.annotation not in (each.empty, Any) and each.kind is not each.VAR_KEYWORD for each in parameters)
    keywords = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
    return {each.name: each.default for each in keywords if each.name not in OUTPUT_OPTIONS}


@pytest.mark.parametrize("name", ["score", "decode"])
def test_command_signature_and_manual_agree(name):
    function = getattr(seqhmm, name)
    command = typer.main.get_command(app).commands[name]
    options = [each for each in command.params if each.name not in {"model", "sequences", *OUTPUT_OPTIONS}]
    assert {each.name: each.default for each in options} | {"progress": None} == options_of(function)
    for option in options:
        assert option.help == HELP[option.name]
        assert f"{option.name}: {option.help}" in " ".join(function.__doc__.split())
        assert f"`{option.opts[0]}" in MANUAL


def test_every_form_of_scoring_has_the_same_options():
    defaults = {field.name: field.default for field in fields(seqhmm.ScoreOptions)}
    assert options_of(seqhmm.score) == options_of(seqhmm.score_batches) == defaults


@pytest.mark.parametrize("name", ["score", "score_batches", "decode"])
def test_a_misspelt_option_is_a_type_error(name):
    with pytest.raises(TypeError, match="did you mean 'threads'"):
        getattr(seqhmm, name)("cpg", ["ACGT"], thread=1)


def test_the_manual_lists_the_columns_of_the_schema():
    first_cells = re.findall(r"^\| (`.*?) \|", MANUAL.split("## The table")[1].split("##")[0], re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(column.name for column in COLUMNS)


@pytest.mark.slow
def test_the_fullest_table_follows_the_schema():
    options = {"window": 200, "best": True, "p_values": True, "max_evalue": 1, "translate": True}
    table = seqhmm.score(DATA / "models" / "fn3.hmm", ["ACGT" * 10], **options)
    types = {str: "string", int: "int64", float: "double"}
    assert table.column_names == [column.name for column in COLUMNS if column.name in table.column_names]
    pooled = seqhmm.score("cpg", DATA / "hiv1.fa", per_file=True, top=1)
    named = seqhmm.score("cpg", ["ACGT"], regions=[("1", 0, 2, "x")])
    found = {field.name: field.type for each in (table, pooled, named) for field in each.schema}
    for column in COLUMNS:
        assert types[column.type] in str(found[column.name])
        assert f"{column.name}: ({column.type.__name__})" in seqhmm.score.__doc__


def test_models_show_no_internals():
    internals = {"engine", "smoother", "viterbi_engine", "prepared", "release", "graph", "fingerprint", "refitted"}
    internals |= {"emitting", "shorter_emissions", "emission_count", "transition_matrix"}
    for public in seqhmm.HMM, seqhmm.Profile, seqhmm.Library:
        assert not internals & set(dir(public))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import seqhmm; seqhmm.load('cpg')._repr_html_()", "numba"),
        ("from seqhmm.cli import main; assert main(['show', 'cpg']) == 0", "numba"),
        ("from seqhmm.cli import main; assert main(['score', '--help']) == 0", "numpy"),
    ],
)
def test_light_tasks_import_little(code, unwanted):
    check = f"{code}; import sys; assert {unwanted!r} not in sys.modules"
    result = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
