"""What users call in `fits`, `estimators` and `summarize` is documented, and its example runs."""

import doctest
import inspect

import pytest

import twinsim
from twinsim import estimators, fits

PUBLIC = [getattr(package, name) for package in (fits, estimators) for name in package.__all__]
FUNCTIONS = [
    *filter(inspect.isfunction, PUBLIC),
    estimators.Probability.interval,
    twinsim.summarize,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_each_argument_and_the_result_are_described(function):
    lines = [line.strip() for line in function.__doc__.splitlines()]
    described = {line.partition(":")[0] for line in lines}
    arguments = set(inspect.signature(function).parameters) - {"self"}
    assert arguments | {"Returns"} <= described


@pytest.mark.parametrize("thing", [*FUNCTIONS, fits.Fit], ids=lambda thing: thing.__name__)
def test_each_example_prints_what_it_shows(thing):
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {}, thing.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
