"""How figures and the report name values, measures and counts."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from twinsim.config.label_math import converted

LANGUAGES = {"python": "Python", "r": "R"}
# The titles of the measures that a study gets without asking.
USUAL_MEASURES = {
    "mean": "Mean",
    "bias": "Bias",
    "relative_bias": "Relative bias",
    "variance": "Variance",
    "empirical_se": "Empirical SE",
    "mse": "MSE",
    "rmse": "RMSE",
    "model_se": "Model SE",
    "model_se_error": "Model SE error",
    "coverage": "Coverage",
    "bias_eliminated_coverage": "Bias-eliminated coverage",
    "width": "Width",
    "rejection": "Rejection rate",
    "rejection_of_nulls": "True nulls rejected",
    "rejection_of_non_nulls": "False nulls rejected",
    "mse_difference": "MSE difference",
    "precision_gain": "Precision gain",
    "undefined": "Share undefined",
}
TITLES = USUAL_MEASURES | {
    "squared_bias": "Squared bias",
    "median_bias": "Median bias",
    "median_absolute_error": "Median absolute error",
    "robust_sd": "Robust SD",
    "median_width": "Median width",
}
_KEPT_AT_EACH_END = 600  # characters of a long text


def lowered(title: str) -> str:
    """Return one of the `TITLES` for the middle of a sentence: "bias", but still "MSE"."""
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def is_null(value: Any) -> bool:
    """Return whether a value is None or NaN. A list is not, whatever it holds."""
    return pd.isna(value) is True


def spelled(value: Any) -> str:
    """Return a grid or tuning value as the config would spell it. 5 and 5.0 are both "5"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if is_null(value):
        return ""
    return f"{value:z.15g}" if isinstance(value, float) else str(value)


def counted(number: int, noun: str) -> str:
    """Return text such as "1 method" or "1,200 scenarios"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], link: str = "and") -> str:
    """Return text such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {link} {last}" if others else last


def abridged(items: list[str], limit: int) -> list[str]:
    """Return the first `limit` items and a count of the rest, unless only one is left."""
    if len(items) <= limit + 1:
        return items
    return [*items[:limit], f"{len(items) - limit:,} more"]


def shortened(text: str) -> str:
    """Return a very long text without its middle. The end may be a command to copy."""
    if len(text) <= 2 * _KEPT_AT_EACH_END:
        return text
    return f"{text[:_KEPT_AT_EACH_END]} … {text[-_KEPT_AT_EACH_END:]}"


def one_line(text: str) -> str:
    """Return text with one space in place of each run of spaces and line breaks."""
    return " ".join(text.split())


def escaped(text: str) -> str:
    """Return Markdown that shows a user's text as it is, and the formulas of labels as formulas."""

    def literal(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>&$~|#])", r"\\\1", words)

    return converted(one_line(text), literal, lambda formula: f"${formula}$")


def code(name: str) -> str:
    """Return a user's name for something as a Markdown code span."""
    name = one_line(name)
    if not name:
        return "(unnamed)"
    if "`" not in name:
        return f"`{name}`"
    fence = "`" * (name.count("`") + 1)
    return f"{fence} {name} {fence}"
