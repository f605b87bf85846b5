"""The look of every figure, and saving one to the same bytes every time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
import plotnine as p9
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from twinsim.errors import InputError
from twinsim.files import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart; the faintest come last.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
# Kinds of line with different periods, so that one shows through another that it coincides with.
DASHES: list[Any] = ["solid", (0, (4, 2)), (0, (1.5, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (2.2, 3))]
DPI = 300

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # or a pair of $ in a user's label would start a formula
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "twinsim",
}
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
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
        dpi=DPI,
        axis_text=p9.element_text(size=8.5, color="#333333"),
        axis_ticks_major=p9.element_line(color="#999999", size=0.5),
        legend_key=p9.element_rect(fill="none", color="none"),
        legend_position="bottom",
        legend_box_spacing=0.015,
        legend_text=p9.element_text(size=9, ma="left"),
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
    with matplotlib.style.context(["default", _SETTINGS]), _collector_paused():
        plot = deepcopy(plot)  # drawing changes a plot
        last = getattr(plot, "last_plot", plot)  # plots composed with | or / have several themes
        # A plot in one of plotnine's own themes is raised to the resolution of print too.
        last += p9.theme(dpi=max(DPI, last.theme.getp("dpi") or 0))
        if isinstance(last.theme, _Theme):
            _drop_hidden_ticks(last)
        figure = plot.draw()
        with mpl.rc_context(last.theme.rcParams):
            # Laid out here, once: `savefig` would repeat it, with a dry run, for each file.
            engine = figure.get_layout_engine()
            engine.execute(figure)
            figure.set_layout_engine(None)
            for path, kind in kinds.items():
                with replacing(path) as scratch:
                    if kind == "png":
                        _write_png(figure, scratch)
                    else:
                        figure.savefig(scratch, format=kind, metadata=_UNDATED[kind])


def _drop_hidden_ticks(plot: p9.ggplot) -> None:
    """Matplotlib builds and styles every minor tick, even if the theme then hides it."""
    parts = plot.theme.themeables
    minor = [name for name in parts if name.startswith(("panel_grid_minor", "axis_ticks_minor"))]
    if all(parts[name].is_blank() for name in minor):
        for scale in plot.scales:
            if hasattr(scale, "minor_breaks"):
                scale.minor_breaks = []


def _write_png(figure: Figure, path: Path) -> None:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    # Without a channel that says nothing, the file is smaller and sooner written.
    is_opaque = figure.get_facecolor()[3:] == (1,) and figure.patch.get_visible()
    image = image.convert("RGB") if is_opaque else image
    image.save(path, "png", dpi=(figure.dpi,) * 2)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would walk all of pandas and matplotlib several times."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
