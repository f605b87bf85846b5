"""The figures that every study gets, and writing them beside a study's own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import plotnine as p9
from plotnine.composition import Compose

from twinsim.config.label_math import marked
from twinsim.errors import InputError, TwinsimError, blamed_on
from twinsim.figures.builder import CaptionedPlot, UnsuitedError
from twinsim.figures.style import last_plot, save
from twinsim.figures.view import View
from twinsim.figures.words import escaped
from twinsim.names import STANDARD_FIGURES
from twinsim.processes.pool import forked_map
from twinsim.results.schema import Results

_log = logging.getLogger(__name__)

# By name, the function that makes each of a study's own plots, and its caption.
OwnFigures = Mapping[str, tuple[Callable[[], Any], str]]


def plots(results: Results) -> dict[str, p9.ggplot]:
    """Return the standard figures that suit a study, to show in a notebook or to alter.

    Args:
        results: What `twinsim.run` or `twinsim.load` returned.

    Returns:
        A plotnine plot for each figure, by its name. Nothing is drawn until one is shown or saved.

    Examples:
        >>> import twinsim
        >>> from twinsim.figures.standard import plots
        >>> study = twinsim.Study()
        >>> @study.method
        ... def mean(rng, n):
        ...     return rng.normal(size=n).mean()
        >>> results = twinsim.run(study, grid={"n": [5, 10]}, reps=20, cores=1)
        >>> list(plots(results))
        ['performance', 'boxplot', 'lollipop']
    """
    view = View(results)
    suited = {}
    for name in _default_figures(view):
        with suppress(UnsuitedError):
            suited[name] = _standard_figure(view, name).plot
    return suited


def write_figures(
    results: Results,
    folder: str | Path,
    own: OwnFigures | None = None,
    standard: Sequence[str] | None = None,
    cores: int = 1,
    faults: list[str] | None = None,
) -> list[dict[str, str]]:
    """Write each of a study's figures into a folder, as NAME.png and NAME.pdf.

    Args:
        results: What `twinsim.run` or `twinsim.load` returned.
        folder: Where the files go. It is made if need be.
        own: Further figures, which come first. Each name maps to a function of no arguments that
            returns a plot, and a caption. One replaces the standard figure of its name.
        standard: The names of the standard figures to draw. By default, all that suit the study.
            A name given here that does not suit is skipped with a warning.
        cores: How many processes draw the standard figures.
        faults: If this list is given, a figure that fails adds its message to it and stops no
            other. Without it, the error is raised.

    Returns:
        The "name" and the "caption", in Markdown, of each figure that was written.

    Examples:
        >>> import os, tempfile, twinsim
        >>> from twinsim.figures.standard import write_figures
        >>> study = twinsim.Study()
        >>> @study.method
        ... def mean(rng):
        ...     return rng.normal(size=5).mean()
        >>> results = twinsim.run(study, reps=20, cores=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [figure] = write_figures(results, folder, standard=["lollipop"])
        ...     sorted(os.listdir(folder))
        ['lollipop.pdf', 'lollipop.png']
        >>> figure["caption"].split(". ")[0]
        'Mean and empirical SE of `mean`'
    """
    own = own or {}
    view = View(results)
    writer = _Writer(
        view, Path(folder), own, warns=standard is not None, goes_on=faults is not None
    )
    names = _default_figures(view) if standard is None else standard
    not_replaced = [name for name in dict.fromkeys(names) if name not in own]
    # A study's own functions run in this process, which takes note of the files that they read.
    outcomes = [*map(writer.attempt, own), *forked_map(writer.attempt, not_replaced, cores)]
    if faults is not None:
        faults += [each.fault for each in outcomes if each.fault is not None]
    return [
        {"name": each.name, "caption": each.caption}
        for each in outcomes
        if each.caption is not None
    ]


@dataclass
class _Outcome:
    """A figure that was written has a caption, and one that failed has a fault."""

    name: str
    caption: str | None = None
    fault: str | None = None


@dataclass
class _Writer:
    view: View
    folder: Path
    own: OwnFigures
    warns: bool  # of a standard figure that does not suit the study
    goes_on: bool  # after a figure that fails

    def attempt(self, name: str) -> _Outcome:
        paths = [self.folder / f"{name}.png", self.folder / f"{name}.pdf"]
        try:
            # Saving is blamed too, since plotnine finds a wrong column name only when it draws.
            with blamed_on(f"Figure `{name}` of study `{self.view.about.name}`"):
                figure = self._own(name) if name in self.own else self._standard(name)
                if figure is None:
                    return _Outcome(name)
                save(figure.plot, *paths)
        except TwinsimError as error:
            if not self.goes_on:
                raise
            for path in paths:
                path.unlink(missing_ok=True)
            return _Outcome(name, fault=str(error))
        return _Outcome(name, caption=figure.caption)

    def _own(self, name: str) -> CaptionedPlot:
        function, caption = self.own[name]
        plot: Any = function()
        if not isinstance(plot, p9.ggplot | Compose):
            raise InputError(
                f"Figure `{name}` of study `{self.view.about.name}` returned "
                f"{type(plot).__name__}. End its function with `return` and a plotnine plot."
            )
        return CaptionedPlot(plot, caption or _default_caption(last_plot(plot)))

    def _standard(self, name: str) -> CaptionedPlot | None:
        try:
            return _standard_figure(self.view, name)
        except UnsuitedError as reason:
            if self.warns:
                study = self.view.about.name
                _log.warning(f"Figure `{name}` does not suit study `{study}`: {reason}.")
            return None


def _default_figures(view: View) -> Sequence[str]:
    # A search's scenarios form no grid, which most figures need.
    return ("solved", "agreement") if view.about.solve else STANDARD_FIGURES


def _standard_figure(view: View, name: str) -> CaptionedPlot:
    if view.rows.empty:
        raise UnsuitedError("it has no results")
    return import_module(f"twinsim.figures.{name}").draw(view)


def _default_caption(plot: p9.ggplot) -> str:
    """Return a caption from a plot's title and axes, for a function that has no docstring."""
    sentences = []
    if title := _label_of(plot, "title"):
        sentences.append(title)
    if axes := " against ".join(filter(None, [_label_of(plot, "y"), _label_of(plot, "x")])):
        groups = _label_of(plot, "color") or _label_of(plot, "fill")
        sentences.append(f"A plot of {axes}, by {groups}" if groups else f"A plot of {axes}")
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)


def _label_of(plot: p9.ggplot, part: str) -> str:
    """Return the label of a part such as "x", or else the column mapped to it, in Markdown."""
    mappings = [plot.mapping, *(layer.mapping for layer in plot.layers)]
    candidates = [getattr(plot.labels, part, None), *(mapping.get(part) for mapping in mappings)]
    for text in candidates:
        if isinstance(text, str) and text.strip():
            return escaped(marked(text) if plot.theme.rcParams.get("text.parse_math") else text)
    return ""
