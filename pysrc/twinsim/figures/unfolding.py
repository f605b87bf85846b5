"""Making grid columns of tuning values and of the target.

Figures plot along grid columns, and findings say where something holds in terms of them. With
`trim` unfolded, the variant "yuen (trim = 0.1)" in the scenario "n = 5" becomes the variant "yuen"
in the scenario "n = 5, trim = 0.1", and the same code can draw or describe it.
"""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from twinsim.figures.grid import Grid
from twinsim.figures.view import MANY_TARGETS, View
from twinsim.figures.words import is_null

# These are names such as "0.25", "t = 0.25", "q0.9", "S(5)" or "beta[3]".
_NUMBERED = re.compile(r"(\D*?)[ =_(]*(\[)?(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)[\])]?")


class _Column(NamedTuple):
    name: str
    source: str  # "target" or "variant", whichever tells a row's value
    values: dict[str, Any]  # by target or variant; one that is not here has no value


def unfolded(view: View, rows: pd.DataFrame, names: Sequence[str]) -> tuple[View, pd.DataFrame]:
    """Return the rows with their scenarios numbered anew, and a view that can describe those.

    `names` are tuning values or "target". A row that lacks one, as a method with no tuning does,
    is repeated at each of its values, and has `is_repeated` if that is along the axis.

    The view's grid has only the scenarios of these rows. Its tables are still numbered in the old
    way, so nothing must be looked up in them.
    """
    columns = {name: _column(view, rows, name) for name in names}
    columns = {name: column for name, column in columns.items() if column.values}
    rows = rows.assign(is_repeated=False)
    levels = {}
    for name, column in columns.items():
        levels[f"rank of {name}"] = values = list(dict.fromkeys(column.values.values()))
        rows = _with_ranks(rows, column, values, f"rank of {name}", is_axis=name == view.x)

    key = ["scenario", *levels]
    distinct = rows[key].drop_duplicates().sort_values(key)
    scenarios = view.grid.scenarios.iloc[distinct["scenario"]].reset_index(drop=True)
    for column, (rank, values) in zip(columns.values(), levels.items(), strict=True):
        scenarios[column.name] = [values[position] for position in distinct[rank]]
    rows = rows.assign(scenario=rows.groupby(key).ngroup()).drop(columns=list(levels))

    new = copy(view)
    renamed = {name: column.name for name, column in columns.items()}
    new.about = replace(
        view.about,
        grid=[*view.about.grid, *renamed.values()],
        x=renamed.get(str(view.x), view.x),
        facet=[renamed.get(name, name) for name in view.about.facet],
    )
    new.grid = Grid(scenarios, new.about, view.labels)
    if columns:
        is_by_target_alone = list(columns) == ["target"] and len(view.grid.scenarios) == 1
        new.unit = "target" if is_by_target_alone else "case"
    if "target" in columns:
        new.target_column, new.targets = columns["target"].name, [""]
        rows = rows.assign(target="")
    if tuning := columns.keys() - {"target"}:
        shorter = {variant: _name_without(view, variant, tuning) for variant in view.variants}
        new.variants = list(dict.fromkeys(shorter.values()))
        rows = rows.assign(variant=rows["variant"].map(shorter))
    return new, rows


def _column(view: View, rows: pd.DataFrame, name: str) -> _Column:
    if name == "target":
        present = set(rows["target"].unique())
        return _of_targets(
            view, [target for target in view.targets if target and target in present]
        )
    values = {variant: view.tuning_of[variant][1].get(name) for variant in view.variants_in(rows)}
    return _Column(
        name, "variant", {key: each for key, each in values.items() if not is_null(each)}
    )


def _of_targets(view: View, targets: list[str]) -> _Column:
    """Take targets that differ only in a number, such as "t = 0.1" and "t = 0.2", as numbers."""
    as_text = _Column("target", "target", {target: target for target in targets})
    matches = [found for found in map(_NUMBERED.fullmatch, targets) if found]
    numbers = {found[0]: float(found[3]) for found in matches}
    stems = {(found[1], bool(found[2])) for found in matches}
    if len(stems) != 1 or len(set(numbers.values())) < len(targets):
        return as_text
    [(stem, is_component)] = stems
    if view.x != "target" and len(targets) < MANY_TARGETS:
        return as_text
    name = stem
    if is_component:
        name = f"component of {stem}" if stem else "component"
    is_usable = name and name not in view.about.grid and name not in view.about.tuning
    is_labelled = "target" in view.about.labels
    return _Column(name if is_usable and not is_labelled else "target", "target", numbers)


def _with_ranks(
    rows: pd.DataFrame, column: _Column, levels: list[Any], into: str, is_axis: bool
) -> pd.DataFrame:
    """Give each row the position of its value among the levels, or else a copy for each level."""
    positions = {value: position for position, value in enumerate(levels)}
    ranks = rows[column.source].map({key: positions[each] for key, each in column.values.items()})
    ranked = rows.assign(**{into: ranks}).dropna(subset=into).astype({into: int})
    if len(ranked) == len(rows):
        return ranked
    copies = rows[ranks.isna()].merge(pd.DataFrame({into: range(len(levels))}), how="cross")
    copies["is_repeated"] |= is_axis
    return pd.concat([ranked, copies], ignore_index=True)


def _name_without(view: View, variant: str, names: set[str]) -> str:
    method, tuning = view.tuning_of[variant]
    rest = {name: value for name, value in tuning.items() if name not in names}
    return view.labels.variant(method, rest)
