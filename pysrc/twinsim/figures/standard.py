"""The figures that every study gets, and writing them beside a study's own."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import plotnine as p9
from plotnine.composition import Compose

from twinsim.errors import InputError, blamed_on, nearest
from twinsim.figures import NAMES
from twinsim.figures.sketch import Figure, UnsuitedError
from twinsim.figures.style import save
from twinsim.figures.view import View
from twinsim.results import Results

_log = logging.getLogger(__name__)


def plots(results: Results) -> dict[str, p9.ggplot]:
    """The standard figures that suit a study, by name, to show in a notebook or to alter."""
    return {name: figure.plot for name, figure in _suited(results, NAMES, lambda _: None)}


def write_figures(
    results: Results,
    folder: str | Path,
    own: Mapping[str, tuple[Callable[[], Any], str]] | None = None,
    standard: Sequence[str] | None = None,
    only: str | None = None,
) -> list[dict[str, str]]:
    """Write NAME.png and NAME.pdf for each figure, and return their names and Markdown captions.

    `own` maps a name to a function that makes the plot, and its caption; it replaces a standard
    figure of that name. `standard` picks among NAMES (None: all that suit). `only` draws just one.
    """
    own = own or {}
    study = results.about.name
    for name in standard or ():
        if name not in NAMES:
            raise InputError(f"There is no standard figure `{name}`. {nearest(name, NAMES)}")
    if only is not None:
        if only not in (*own, *NAMES):
            names = ", ".join(dict.fromkeys([*own, *NAMES]))
            raise InputError(f"Study `{study}` has no figure `{only}`. Choose from: {names}.")
        own, standard = ({only: own[only]}, []) if only in own else ({}, [only])

    def refuse(reason: str) -> None:
        if only is not None:
            raise InputError(reason)
        if standard is not None:
            _log.warning(reason)

    def write(name: str, plot: Any, caption: str) -> dict[str, str]:
        save(plot, Path(folder, f"{name}.png"), Path(folder, f"{name}.pdf"))
        return {"name": name, "caption": caption}

    written = []
    for name, (function, caption) in own.items():
        # Saving is blamed too: plotnine finds a wrong column name only when it draws.
        with blamed_on(f"Figure `{name}` of study `{study}`"):
            plot = function()
            if not isinstance(plot, p9.ggplot | Compose):
                raise InputError(
                    f"Figure `{name}` of study `{study}` returned {type(plot).__name__}. "
                    "End its function with `return` and a plotnine plot."
                )
            written.append(write(name, plot, caption))
    wanted = dict.fromkeys(NAMES if standard is None else standard)
    for name, figure in _suited(results, [name for name in wanted if name not in own], refuse):
        written.append(write(name, figure.plot, figure.caption))
    return written


def _suited(
    results: Results, names: Sequence[str], refuse: Callable[[str], None]
) -> Iterator[tuple[str, Figure]]:
    view = View(results)
    for name in names:
        try:
            if view.rows.empty:
                raise UnsuitedError("it has no results")
            figure = import_module(f"twinsim.figures.{name}").draw(view)
        except UnsuitedError as reason:
            refuse(f"Figure `{name}` does not suit study `{results.about.name}`: {reason}.")
        else:
            yield name, figure
