"""All that users call is documented with its arguments and its result, and its example runs."""

import doctest
import inspect
import re

import pytest

import twinsim
from twinsim import estimators, fits, ports
from twinsim.figures import standard, style

DECORATORS = ("setup", "data", "estimand", "method", "exact", "measure", "figure", "finding")
EXPORTED = [
    getattr(package, name)
    for package in (twinsim, fits, estimators, ports)
    for name in package.__all__
]
FUNCTIONS = [
    *dict.fromkeys(filter(inspect.isfunction, EXPORTED)),
    *(getattr(twinsim.Study, name) for name in DECORATORS),
    estimators.Probability.interval,
    *(style.theme, style.save, standard.plots, standard.write_figures),
]
CLASSES = [
    twinsim.Study,
    twinsim.RGenerator,
    fits.Fit,
    *filter(inspect.isclass, map(ports.__getattribute__, ports.__all__)),
]


def name_of(thing):
    return thing.__qualname__


@pytest.mark.parametrize("function", FUNCTIONS, ids=name_of)
def test_each_argument_and_the_result_are_described(function):
    described = set(re.findall(r"^ *\**(\w+):", function.__doc__, re.MULTILINE))
    arguments = set(inspect.signature(function).parameters) - {"self"}
    assert arguments | {"Returns"} <= described


@pytest.mark.parametrize("thing", dict.fromkeys([*FUNCTIONS, *CLASSES]), ids=name_of)
def test_each_example_prints_what_it_shows(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, name_of(thing), None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted
    assert not failed
