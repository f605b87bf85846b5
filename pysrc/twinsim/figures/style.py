"""The look of every figure, and saving one to the same bytes every time."""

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
    "text.parse_math": False,  # A pair of $ in a user's label must not start a formula.
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3 fonts.
    "svg.hashsalt": "twinsim",  # The ids in an SVG file are random without it.
}
_UNDATED: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}


class _Theme(p9.theme_bw):
    def __init__(self, math: bool) -> None:
        # Matplotlib ships this font, so every machine draws the same glyphs, Greek included.
        super().__init__(base_size=10, base_family="DejaVu Sans")
        self.math = math

    @property
    def rcParams(self) -> dict[str, Any]:
        return super().rcParams | {"text.parse_math": self.math}


def theme(width: float = 7, height: float = 4.2, math: bool = False) -> p9.theme:
    r"""Return the look of the standard figures, which is made for print.

    Args:
        width: The width of the figure, in inches.
        height: Its height, in inches.
        math: Whether `$...$` in a label is a formula. If not, all text prints as it is.

    Returns:
        A plotnine theme, to add to a plot.

    Examples:
        >>> import plotnine as p9
        >>> from twinsim.figures.style import theme
        >>> plot = p9.ggplot() + p9.labs(x=r"$\theta$") + theme(width=3.5, height=3, math=True)
        >>> plot.theme.getp("figure_size")
        (3.5, 3)
    """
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
    """Draw a plot once, and write it to each path.

    The bytes are the same whatever the date, the folder or `matplotlibrc`.

    Args:
        plot: A plotnine plot, or several composed with `|` or `/`. It is not changed.
        *paths: Files whose names end in .png, .pdf or .svg. A PNG has at least 300 dpi.

    Returns:
        Nothing.

    Raises:
        InputError: If a name has any other ending.

    Examples:
        >>> import os, tempfile
        >>> import pandas as pd, plotnine as p9
        >>> from twinsim.figures.style import save
        >>> data = pd.DataFrame({"n": [5, 10], "mse": [0.2, 0.1]})
        >>> plot = p9.ggplot(data, p9.aes("n", "mse")) + p9.geom_line()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save(plot, f"{folder}/mse.png", f"{folder}/mse.pdf")
        ...     sorted(os.listdir(folder))
        ['mse.pdf', 'mse.png']
    """
    formats = {path: _format(path) for path in map(Path, paths)}
    with matplotlib.style.context(["default", _SETTINGS]):
        plot = deepcopy(plot)  # Drawing changes a plot.
        themed = last_plot(plot)
        # A plot in one of plotnine's own themes is raised to the resolution of print too.
        themed += p9.theme(dpi=max(DPI, themed.theme.getp("dpi") or 0))
        figure = plot.draw()
        with mpl.rc_context(themed.theme.rcParams):
            # The figure is laid out here, once. `savefig` would do it again for each file.
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)
            for path, file_format in formats.items():
                with replacing(path) as scratch:
                    if file_format == "png":
                        _write_png(figure, scratch)
                    else:
                        figure.savefig(scratch, format=file_format, metadata=_UNDATED[file_format])


def last_plot(plot: Any) -> p9.ggplot:
    """Return the plot whose theme holds for the whole, which of composed plots is the last."""
    return getattr(plot, "last_plot", plot)


def _format(path: Path) -> str:
    file_format = path.suffix.lower().lstrip(".")
    if file_format not in ("png", "pdf", "svg"):
        raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg.")
    return file_format


def _write_png(figure: Figure, path: Path) -> None:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    # Without its alpha channel, an opaque picture is smaller and sooner written.
    is_opaque = figure.get_facecolor()[3:] == (1,) and figure.patch.get_visible()
    image = image.convert("RGB") if is_opaque else image
    image.save(path, "png", dpi=(figure.dpi, figure.dpi))
