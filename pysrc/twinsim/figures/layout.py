"""Arranging the panels and axes of the standard figures. Heights are in inches."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

_LINE_HEIGHT = 0.15
# The theme shows no minor ticks, but they would be made all the same, which takes time.
x_scale = partial(p9.scale_x_continuous, minor_breaks=[])
y_scale = partial(p9.scale_y_continuous, minor_breaks=[])


def x_scale_of(is_log: bool) -> Any:
    return partial(p9.scale_x_log10, minor_breaks=[]) if is_log else x_scale


def ordered(values: Any, order: Iterable[str] | None = None) -> pd.Categorical:
    """Return categories in the given order, or that of appearance. plotnine would sort text."""
    present = dict.fromkeys(pd.unique(np.asarray(values, dtype=object)))
    if order is None:
        return pd.Categorical(values, list(present))
    return pd.Categorical(values, [name for name in dict.fromkeys(order) if name in present])


def arranged(panels: int, most_across: int = 3) -> tuple[int, int]:
    """Return how many panels go across, and how many down. Four make a square."""
    across = 2 if panels == 4 else min(panels, most_across)
    return across, math.ceil(panels / across)


def side_by_side(variants: pd.Categorical) -> np.ndarray:
    """Return an offset between -0.5 and 0.5 for each row, which sets its variant apart."""
    return (variants.codes + 0.5) / len(variants.categories) - 0.5


def extra_height(labels: Iterable[str]) -> float:
    """Return the height that the tallest label needs beyond its first line."""
    return _LINE_HEIGHT * max(label.count("\n") for label in set(labels))


def tick_labels(breaks: Sequence[Any]) -> list[str]:
    """Return labels for an axis, free of rounding noise."""
    largest = max((abs(value) for value in breaks), default=0)
    clean = [0.0 if abs(value) < 1e-14 * largest else value for value in breaks]
    return [f"{value:.12g}" if abs(value) < 1e6 else f"{value:.8g}" for value in clean]


def few_breaks(limits: tuple[float, float]) -> list[float]:
    """Return a few breaks for a narrow panel, clear of its edges and so of the next panel's."""
    margin = 0.04 * (limits[1] - limits[0])
    low, high = limits[0] + margin, limits[1] - margin
    breaks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))
    return list(breaks[(breaks >= low) & (breaks <= high)])
