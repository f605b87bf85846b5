"""The colour, line and shape of each method, and the legend that shows them."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotnine as p9

from twinsim.config import label_math
from twinsim.figures.layout import extra_height
from twinsim.figures.style import DASHES, PALETTE
from twinsim.figures.view import View
from twinsim.figures.wrapping import printed, wrapped

_COLOURS = PALETTE[:7]  # The eighth, yellow, is too faint for a line.
_SHAPES = "o^sDvP"
MOST_VARIANTS = 2 * len(_COLOURS)  # Each colour serves twice, with another line and shape.
# These three are in characters.
_NAME_WIDTH = 32
_KEY_WIDTH = 8
_LEGEND_WIDTH = 80


def method_scales(view: View, plot: Any) -> list[Any]:
    """Return scales under which a method looks the same in every figure. Add the layers first."""
    names = view.variants_in(plot.data)
    everyone = view.variants if len(view.variants) <= MOST_VARIANTS else names

    def in_turn(looks: Sequence[Any]) -> dict[str, Any]:
        return {name: looks[everyone.index(name) % len(looks)] for name in names}

    shared: dict[str, Any] = {
        "name": "Method",
        "limits": names,
        "labels": [printed(name, _NAME_WIDTH, view.labels.has_formulas) for name in names],
    }
    mapped = {"color"}.union(*(layer.geom.mapping for layer in plot.layers))
    guides = {
        aesthetic: p9.guide_legend(ncol=_columns(names))
        for aesthetic in ("color", "linetype", "shape")
        if aesthetic in mapped
    }
    return [
        p9.scale_color_manual(in_turn(_COLOURS), **shared),
        p9.scale_fill_manual(in_turn(_COLOURS), guide=None, **shared),
        p9.scale_linetype_manual(in_turn(DASHES), **shared),
        p9.scale_shape_manual(in_turn(_SHAPES), **shared),
        p9.guides(**guides),
    ]


def legend_height(rows: pd.DataFrame) -> float:
    """Return the inches that a legend of the rows' methods needs."""
    names = list(rows["variant"].unique())
    row_height = 0.2 + extra_height(wrapped(name, _NAME_WIDTH) for name in names)
    return 0.1 + row_height * math.ceil(len(names) / _columns(names))


def _columns(names: Sequence[str]) -> int:
    longest = min(_NAME_WIDTH, max(map(label_math.length, names)))
    return min(len(names), _LEGEND_WIDTH // (longest + _KEY_WIDTH))
