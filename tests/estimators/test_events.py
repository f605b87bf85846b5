import numpy as np
import pandas as pd
import pytest

from twinsim.errors import InputError
from twinsim.estimators import Probability, event_probability

FRAME = pd.DataFrame({"a1": [1, 1, 0, 1, 0], "a2": [0, 1, 0, 0, 1], "a3": [0, 0, 1, 1, 0]})


@pytest.mark.parametrize(
    ("samples", "names"),
    [
        (FRAME, FRAME.columns),
        (FRAME.astype("boolean"), FRAME.columns),
        (FRAME.to_dict("list"), FRAME.columns),
        (FRAME.to_numpy(float), range(3)),
    ],
)
def test_worked_example(samples, names):
    a1, a2, a3 = names
    assert event_probability(samples, {a2: 0}).estimate == 3 / 5
    assert event_probability(samples, {a1: 1, a3: 0}).estimate == 2 / 5
    conditional = event_probability(samples, {a1: 1}, given={a2: 0})
    assert (conditional.estimate, conditional.count) == (2 / 3, 3)
    assert conditional.se == pytest.approx((2 / 27) ** 0.5)


def test_a_condition_that_is_never_met_is_undefined_and_not_zero():
    block = {"a": [[1, 0], [1, 1]], "b": [[1, 1], [0, 0]]}
    result = event_probability(block, {"a": 1}, given={"b": 1})
    np.testing.assert_equal(result.estimate, [0.5, np.nan])
    assert result.count.tolist() == [2, 0]
    assert np.isnan(result.se[1])
    assert [bound[1] for bound in result.interval()] == [0, 1]


def test_an_event_that_contradicts_its_condition_has_probability_zero():
    assert event_probability(FRAME, {"a1": 1}, given={"a1": 0}).estimate == 0


@pytest.mark.parametrize("hits", [0, 1, 13, 20])
def test_interval_against_statsmodels(hits):
    from statsmodels.stats.proportion import proportion_confint

    lower, upper = Probability(hits, 20).interval(0.9)
    assert (lower, upper) == pytest.approx(proportion_confint(hits, 20, 0.1, "wilson"))
    assert 0 <= lower <= hits / 20 <= upper <= 1


@pytest.mark.parametrize(
    ("samples", "event", "message"),
    [
        ({"a": [0, 2]}, {"a": 1}, r"`a\[1\]` is 2, but a sample must be 0 or 1"),
        ([0, np.nan], {0: 1}, "is nan"),
        (pd.DataFrame({"a": pd.array([True, None])}), {"a": 1}, "missing|nan"),
        (FRAME, {"A1": 1}, "Did you mean `a1`"),
        (FRAME, {"a1": 2}, "a value is 0 or 1"),
        (FRAME, "a1", "must map variables to values"),
        (FRAME[:0], {"a1": 1}, "at least one value"),
        ({"a": [0, 1], "b": [1]}, {"a": 1, "b": 1}, "one shape"),
    ],
)
def test_bad_input_is_named(samples, event, message):
    with pytest.raises(InputError, match=message):
        event_probability(samples, event)
