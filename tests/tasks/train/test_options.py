"""The options of `train` are the same in Python, in `TrainOptions` and on the command line."""

import dataclasses
import inspect

import pytest

import seqhmm
from seqhmm.cli.train import train as train_command


def defaults_of(function):
    parameters = inspect.signature(function).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


OPTIONS = {field.name: field.default for field in dataclasses.fields(seqhmm.TrainOptions)}


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_is_described_and_has_one_default(name):
    assert f"\n    {name}: " in inspect.getdoc(seqhmm.train)
    assert defaults_of(seqhmm.train)[name] == OPTIONS[name]
    if name != "progress":
        assert defaults_of(train_command)[name] == OPTIONS[name]


def test_a_misspelt_option_is_a_type_error():
    with pytest.raises(TypeError, match="pseudocounts"):
        seqhmm.train(["ACGT"], pseudocounts=1)
