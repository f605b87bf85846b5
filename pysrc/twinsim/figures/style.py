"""The look of every figure, and saving one to the same bytes every time."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import plotnine as p9

from twinsim.errors import InputError
from twinsim.files import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart; the faintest come last.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # or a pair of $ in a user's label would start a formula
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "twinsim",
}
_UNDATED: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}


class _Theme(p9.theme_bw):
    def __init__(self, math: bool) -> None:
        # Matplotlib ships this font, so every machine draws the same glyphs, Greek included.
        super().__init__(base_size=10, base_family="DejaVu Sans")
        self._rcParams["text.parse_math"] = math


def theme(width: float = 7, height: float = 4.2, math: bool = False) -> p9.theme:
    """A theme for print, sized in inches. With `math`, labels may hold $formulas$."""
    return _Theme(math) + p9.theme(
        figure_size=(width, height),
        dpi=180,
        axis_text=p9.element_text(size=8.5, color="#333333"),
        axis_ticks_major=p9.element_line(color="#999999", size=0.5),
        legend_key=p9.element_rect(fill="none", color="none"),
        legend_position="bottom",
        legend_box_spacing=0.015,
        legend_text=p9.element_text(size=9),
        legend_title=p9.element_text(size=9, color="#555555"),
        panel_border=p9.element_rect(color="#999999", size=0.5),
        panel_grid_major=p9.element_line(color="#EBEBEB", size=0.5),
        panel_grid_minor=p9.element_blank(),
        panel_spacing=0.015,
        plot_title=p9.element_text(size=11, ha="left"),
        strip_background=p9.element_rect(fill="#F2F2F2", color="#999999", size=0.5),
        strip_text=p9.element_text(size=9),
    )


def save(plot: Any, *paths: str | Path) -> None:
    """Draw a plot once and write it to each path, as PNG, PDF or SVG by its suffix."""
    kinds = {Path(path): Path(path).suffix.lower().lstrip(".") for path in paths}
    for path, kind in kinds.items():
        if kind not in _UNDATED:
            raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg.")
    plot = deepcopy(plot)  # drawing changes a plot
    themed = getattr(plot, "last_plot", plot).theme  # plots composed with | or / have several
    with matplotlib.style.context(["default", _SETTINGS]):
        figure = plot.draw()
        with mpl.rc_context(themed.rcParams):
            # Laid out here, once: `savefig` would repeat it, with a dry run, for each file.
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)
            for path, kind in kinds.items():
                with replacing(path) as scratch:
                    figure.savefig(scratch, format=kind, metadata=_UNDATED[kind])
