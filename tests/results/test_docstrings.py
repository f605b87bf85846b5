"""The examples in the docstrings of `load`, `Results` and the measures print what they show."""

import doctest
import shutil
from pathlib import Path

import pytest

from twinsim import measures
from twinsim.results import loading, schema

DOCUMENTED = [loading.load, schema.Results, measures.measures, measures.tally, measures.merge]
DOCUMENTED += [each for name, each in vars(schema.Results).items() if not name.startswith("_")]


@pytest.mark.parametrize("thing", DOCUMENTED, ids=lambda thing: thing.__doc__.splitlines()[0])
def test_each_example_prints_what_it_shows(thing, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_2") / "built", tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {}, "example", None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
