"""How figures and the report name values, measures and counts."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twinsim.config.label_math import converted

LANGUAGES = {"python": "Python", "r": "R"}
MEASURES = {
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
    "mse_difference": "MSE difference",
    "precision_gain": "Precision gain",
    "undefined": "Share undefined",
}
TITLES = MEASURES | {
    "median_bias": "Median bias",
    "median_absolute_error": "Median absolute error",
    "robust_sd": "Robust SD",
    "median_width": "Median width",
}


def lowered(name: str) -> str:
    """One of the titles above, for the middle of a sentence."""
    return name[0].lower() + name[1:] if name[1:2].islower() else name


def label(value: Any) -> str:
    """A grid or tuning value as the config would spell it; 5 and 5.0 are the same."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if pd.isna(value) is True:
        return ""
    return f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], link: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {link} {last}" if others else last


def few(items: list[str], limit: int) -> list[str]:
    """The first items, and a count of the rest."""
    return items if len(items) <= limit + 1 else [*items[:limit], f"{len(items) - limit:,} more"]


def escaped(text: str) -> str:
    """A user's text in Markdown, where it must stay text."""
    special = partial(re.sub, r"([\\`*_\[\]<>&$~|#])", r"\\\1")
    return converted(" ".join(text.split()), special, "${}$".format)


def code(text: str) -> str:
    """A user's name for something as a Markdown code span."""
    text = " ".join(text.split())
    if "`" not in text:
        return f"`{text}`" if text else "(unnamed)"
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}"
