"""The figures that every study gets, and writing them beside a study's own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import plotnine as p9
from plotnine.composition import Compose

from twinsim.config.label_math import marked
from twinsim.errors import InputError, TwinsimError, blamed_on
from twinsim.figures.sketch import Figure, UnsuitedError
from twinsim.figures.style import save
from twinsim.figures.view import View
from twinsim.figures.words import escaped
from twinsim.names import STANDARD_FIGURES
from twinsim.processes.pool import forked_map
from twinsim.results.schema import Results

_log = logging.getLogger(__name__)


def plots(results: Results) -> dict[str, p9.ggplot]:
    """The standard figures that suit a study, by name, to show in a notebook or to alter."""
    view, found = View(results), {}
    for name in _usual(view):
        with suppress(UnsuitedError):
            found[name] = _draw(view, name).plot
    return found


def write_figures(
    results: Results,
    folder: str | Path,
    own: Mapping[str, tuple[Callable[[], Any], str]] | None = None,
    standard: Sequence[str] | None = None,
    cores: int = 1,
    faults: list[str] | None = None,
) -> list[dict[str, str]]:
    """Write NAME.png and NAME.pdf for each figure, and return their names and Markdown captions.

    `own` maps a name to a function that makes the plot, and its caption; it replaces a standard
    figure of that name. `standard` picks among STANDARD_FIGURES (None: all that suit).
    Given a list of `faults`, a figure that fails adds its message there, and stops no other.
    """
    own, study, view = own or {}, results.about.name, View(results)

    def write(name: str, plot: Any, caption: str) -> dict[str, str]:
        save(plot, Path(folder, f"{name}.png"), Path(folder, f"{name}.pdf"))
        return {"name": name, "caption": caption}

    def write_standard(name: str) -> dict[str, str] | None:
        try:
            figure = _draw(view, name)
        except UnsuitedError as reason:
            if standard is not None:
                _log.warning(f"Figure `{name}` does not suit study `{study}`: {reason}.")
            return None
        return write(name, figure.plot, figure.caption)

    def write_own(name: str) -> dict[str, str]:
        function, caption = own[name]
        plot = function()
        if not isinstance(plot, p9.ggplot | Compose):
            raise InputError(
                f"Figure `{name}` of study `{study}` returned {type(plot).__name__}. "
                "End its function with `return` and a plotnine plot."
            )
        return write(name, plot, caption or _described(plot))

    def attempt(name: str) -> dict[str, str] | str | None:
        try:
            # Saving is blamed too: plotnine finds a wrong column name only when it draws.
            with blamed_on(f"Figure `{name}` of study `{study}`"):
                return write_own(name) if name in own else write_standard(name)
        except TwinsimError as error:
            if faults is None:
                raise
            for kind in ("png", "pdf"):
                Path(folder, f"{name}.{kind}").unlink(missing_ok=True)
            return str(error)

    wanted = [
        n for n in dict.fromkeys(_usual(view) if standard is None else standard) if n not in own
    ]
    outcomes = [*map(attempt, own), *forked_map(attempt, wanted, cores)]
    if faults is not None:
        faults += [each for each in outcomes if isinstance(each, str)]
    return [each for each in outcomes if isinstance(each, dict)]


def _described(plot: Any) -> str:
    """A caption for a figure whose function has no docstring, from its title and axes."""
    last = getattr(plot, "last_plot", plot)

    def name(part: str) -> str:
        mappings = [last.mapping, *(layer.mapping for layer in last.layers)]
        mapped = (each.get(part) for each in mappings)
        found = [getattr(last.labels, part, None), *mapped]
        text = next((each for each in found if isinstance(each, str) and each.strip()), "")
        return escaped(marked(text) if last.theme.rcParams.get("text.parse_math") else text)

    axes = " against ".join(filter(None, [name("y"), name("x")]))
    groups = name("color") or name("fill")
    parts = [name("title"), axes and f"A plot of {axes}" + f", by {groups}" * bool(groups)]
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)


def _usual(view: View) -> Sequence[str]:
    """A search's scenarios form no grid, which most figures need."""
    return ("solved", "agreement") if view.about.solve else STANDARD_FIGURES


def _draw(view: View, name: str) -> Figure:
    if view.rows.empty:
        raise UnsuitedError("it has no results")
    return import_module(f"twinsim.figures.{name}").draw(view)
