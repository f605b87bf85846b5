"""Saying where in the grid something holds.

Each phrase is Markdown that starts with a space, to end a clause. It is "" in a study that has only
one scenario. Scenarios are given by number.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from twinsim.config import label_math
from twinsim.figures.grid import Grid
from twinsim.figures.view import View
from twinsim.figures.words import escaped, listed, spelled

_LONGEST_REGION = 150  # characters; a longer description is no help
_LONGEST_IN_BRIEF = 80
_MOST_BOXES = 4
_MOST_LISTED = 3  # scenarios, one by one


def at_scenario(view: View, scenario: int) -> str:
    """Return a phrase such as " at n = 5"."""
    if len(view.grid.scenarios) == 1:
        return ""
    return f" at {escaped(view.grid.describe()[scenario])}"


def in_how_many(view: View, count: int, total: int) -> str:
    """Return a phrase such as " in 3 of 12 scenarios"."""
    if len(view.grid.scenarios) == 1:
        return ""
    if count < total:
        return f" in {count:,} of {total:,} {view.unit}s"
    if total == 1:
        return f" in its one {view.unit}"
    return f" in both {view.unit}s" if total == 2 else f" in all {total:,} {view.unit}s"


def where(view: View, chosen: Iterable[int], among: Iterable[int]) -> str:
    """Return a phrase such as " in 12 of 40 scenarios (n = 5, theta = 1 to 3)"."""
    scenarios = np.unique(list(chosen))
    candidates = np.unique(list(among))
    if len(scenarios) == 1:
        return at_scenario(view, scenarios[0])
    region = _region(view, scenarios, candidates)
    detail = f" ({escaped(region)})" if 0 < len(region) <= _LONGEST_REGION else ""
    return in_how_many(view, len(scenarios), len(candidates)) + detail


def briefly_where(view: View, chosen: Iterable[int], among: Iterable[int]) -> str:
    """Return a phrase like that of `where`, which names the scenarios only if few words do."""
    scenarios = np.unique(list(chosen))
    candidates = np.unique(list(among))
    if len(scenarios) == 1 < len(candidates):
        return at_scenario(view, scenarios[0])
    count = in_how_many(view, len(scenarios), len(candidates))
    return count + which(view, scenarios, candidates, _LONGEST_IN_BRIEF)


def which(view: View, chosen: Iterable[int], among: Iterable[int], longest: int) -> str:
    """Return a phrase such as " (n = 5)", if some scenarios are not all and so few letters do."""
    scenarios, candidates = np.unique(list(chosen)), np.unique(list(among))
    if len(scenarios) == len(candidates):
        return ""
    region = _region(view, scenarios, candidates)
    if 0 < label_math.length(region) <= longest:
        return f" ({escaped(region)})"
    return _which_targets(view, scenarios)


def _which_targets(view: View, chosen: Iterable[int]) -> str:
    """In a view of several targets, return a phrase such as " (target = u)" if it is not all."""
    name, scenarios = view.target_column, np.unique(list(chosen))
    if not name or len(np.unique(view.grid.ranks(name)[scenarios])) == len(view.grid.levels(name)):
        return ""
    text = f"{view.labels(name)} = {_values(view, name, scenarios)}"
    if len(_box_around(view.grid, scenarios, [name])) > len(scenarios):
        text = f"all with {text}"
    return f" ({escaped(text)})" if label_math.length(text) <= _LONGEST_IN_BRIEF else ""


def by_state(view: View, rows: pd.DataFrame, states: Mapping[str, pd.Series]) -> list[str]:
    """Return a clause for each state that some rows are in: its words, and where it holds."""
    clauses = []
    for words, is_in_state in states.items():
        scenarios = rows["scenario"].loc[is_in_state]
        if len(scenarios):
            clauses.append(words + where(view, scenarios, rows["scenario"]))
    return clauses


# A box is a region with a set of values for each factor, such as "n = 5 or 10, theta = 1 to 3".


def _region(view: View, scenarios: np.ndarray, among: np.ndarray) -> str:
    """Describe exactly these scenarios if that can be done briefly, or else a box around them."""
    grid = view.grid
    if _fill_a_box(grid, scenarios):
        return _box_in_words(view, scenarios)
    # They may fill one box at each level of some factor.
    for name in _axis_last(grid, grid.factors):
        ranks = grid.ranks(name)[scenarios]
        levels = np.unique(ranks)
        if len(levels) > _MOST_BOXES:
            continue
        slices = [scenarios[ranks == level] for level in levels]
        if all(_fill_a_box(grid, each) for each in slices):
            text = "; ".join(_box_in_words(view, each) for each in slices)
            if len(text) <= _LONGEST_REGION:
                return text
    if len(scenarios) <= _MOST_LISTED:
        return "; ".join(grid.describe()[scenarios])
    if np.isin(among, _box_around(grid, scenarios, grid.factors)).all():
        return ""  # The box would rule nothing out.
    return f"all with {_box_in_words(view, scenarios)}"


def _box_around(grid: Grid, scenarios: np.ndarray, factors: list[str]) -> np.ndarray:
    """Return all scenarios whose value of each of these factors occurs among the given ones."""
    is_inside = np.ones(len(grid.scenarios), bool)
    for name in factors:
        is_inside &= np.isin(grid.ranks(name), grid.ranks(name)[scenarios])
    return np.flatnonzero(is_inside)


def _fill_a_box(grid: Grid, scenarios: np.ndarray) -> bool:
    return len(_box_around(grid, scenarios, grid.factors)) == len(scenarios)


def _box_in_words(view: View, scenarios: np.ndarray) -> str:
    """Describe the box around the scenarios, without the factors that rule nothing more out."""
    grid = view.grid
    size = len(_box_around(grid, scenarios, grid.factors))
    needed = grid.factors
    for name in grid.factors:
        without = [other for other in needed if other != name]
        if len(_box_around(grid, scenarios, without)) == size:
            needed = without
    # With several values, the axis reads best last: "n = 5, theta = 0.1 or 4 to 10".
    if len(scenarios) > 1:
        needed = _axis_last(grid, needed)
    return ", ".join(f"{view.labels(name)} = {_values(view, name, scenarios)}" for name in needed)


def _values(view: View, name: str, scenarios: np.ndarray) -> str:
    """Return a factor's values in the scenarios, with runs of neighbouring numbers as ranges."""
    levels = view.grid.levels(name)
    ranks = np.unique(view.grid.ranks(name)[scenarios])
    run_starts = np.flatnonzero(np.diff(ranks) > 1) + 1
    parts = []
    for run in np.split(ranks, run_starts):
        if len(run) > 2 and view.grid.is_numeric(name):
            parts.append(f"{spelled(levels[run[0]])} to {spelled(levels[run[-1]])}")
        else:
            parts += [view.labels.value(levels[rank]) for rank in run]
    return listed(parts, "or")


def _axis_last(grid: Grid, factors: list[str]) -> list[str]:
    return sorted(factors, key=lambda name: name == grid.axis)
