"""How numbers are rounded for tables and sentences."""

import math

import numpy as np
import pytest

from twinsim.report.numbers import beside, percent, rounded


@pytest.mark.parametrize(
    ("value", "mcse", "expected"),
    [
        (0.948731, 0.00221, ("0.949", "0.002")),
        (0.948731, 0.00143, ("0.9487", "0.0014")),
        (0.96, 0.0098, ("0.960", "0.010")),
        (-0.0001, 0.03, ("0.00", "0.03")),
        (-12345.6, 420, ("−12300", "400")),
        (1.2345e-7, 3e-9, ("1.23e−7", "0.03e−7")),
        (9.7e-8, 3e-8, ("1.0e−7", "0.3e−7")),
        (2.5e17, 2.4e17, ("2e17", "2e17")),
        (1000000.1234, 0.02, ("1000000.12", "0.02")),
        (1e9 + 0.25, 0.0007, ("1000000000.2500", "0.0007")),
        (0.123456, math.nan, ("0.123", "")),
        (10, 0, ("10", "0")),
        (0.1 + 0.2, 1e-18, ("0.3", "0")),
        (-math.inf, math.nan, ("−∞", "")),
        (math.nan, math.nan, ("", "")),
    ],
)
def test_digits_follow_the_error(value, mcse, expected):
    assert rounded(value, mcse) == expected


def test_rounding_never_moves_a_value_by_more_than_a_quarter_of_its_error():
    rng = np.random.default_rng(1)
    for _ in range(3000):
        mcse = 10 ** rng.uniform(-200, 200) if rng.random() < 0.5 else 10 ** rng.uniform(-6, 6)
        value = rng.normal() * mcse * 10 ** rng.uniform(-2, 8)
        shown, error = (float(text.replace("−", "-")) for text in rounded(value, mcse))
        assert abs(shown - value) <= 0.26 * mcse
        assert abs(error - mcse) <= 0.26 * mcse


def test_exact_values_get_the_digits_of_their_neighbour():
    assert [beside(1 / 3, 0.002), beside(0, 0.002), beside(math.nan, 0.002)] == ["0.333", "0", ""]


def test_a_share_is_not_rounded_to_none_or_all():
    assert [percent(1e-5), percent(0.9999), percent(1)] == ["0.001%", "over 99%", "100%"]
