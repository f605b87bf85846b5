"""The examples in the docstrings of `Results` and the measures print what they show."""

import doctest

import pytest

from twinsim import measures
from twinsim.results.schema import Results

DOCUMENTED = {name: each for name, each in vars(Results).items() if not name.startswith("_")}
DOCUMENTED |= {
    each.__name__: each for each in (Results, measures.measures, measures.tally, measures.merge)
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_example_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
