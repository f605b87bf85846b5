"""Where methods miss what they promise: no bias, nominal coverage, honest standard errors."""

from typing import NamedTuple

import pandas as pd

from twinsim.figures import origins
from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped, listed
from twinsim.report.findings.finding import (
    Finding,
    bulleted,
    for_all_targets,
    missing_outputs,
    quoted,
    quoted_with_place,
)
from twinsim.report.findings.places import briefly_where, by_state
from twinsim.report.numbers import plain
from twinsim.results.significance import critical_value, side_of_rate, side_of_zero

_MOST_IN_BRIEF = 4  # clauses that each say where their departure is


class Aim(NamedTuple):
    """The value that a measure should have, and what a method does that is below or above it."""

    nominal: float
    below: str
    above: str
    is_rate: bool = False  # A rate lies between 0 and 1.
    allowed_side: int = 0  # If the value is a limit, it is no fault to be below (-1) or above (1).

    def words(self, side: float) -> str:
        return self.above if side > 0 else self.below


def bias(view: View) -> list[Finding]:
    """Test each bias against 0."""
    if not view.shows("bias", "relative_bias"):
        return []
    rows = view.rows_of("bias").dropna(subset="value")
    # Only the last digits of the mean count as rounding, or a large offset would hide a bias.
    size_of_mean = looked_up(rows, view.rows_of("mean"), "value").abs().fillna(0)
    side = side_of_zero(rows, scale=1e-3 * size_of_mean)
    # A run that has missed a rare, extreme value looks biased. Theory then knows better, unless
    # the cross-check, which runs on to look for such a value, has found against it.
    if not (view.results.crosscheck["verdict"] == "differs").any():
        side = side.mask((rows["exact"] == 0) & side.notna(), 0)
    aim = Aim(0, "is biased down", "is biased up")
    return departures(view, view.markdown_title("bias", first=True), rows.assign(side=side), aim)


def coverage(view: View) -> list[Finding]:
    """Test each coverage against 1 - alpha."""
    if not view.shows("coverage"):
        return []
    rows = view.rows_of("coverage").dropna(subset="value")
    aim = Aim(view.nominal("coverage"), "covers too seldom", "covers too often", is_rate=True)
    heading = escaped(view.labels("coverage", f"Coverage of {100 * aim.nominal:g}% intervals"))
    return departures(view, heading, rows.assign(side=side_of_rate(rows, aim.nominal)), aim)


def standard_errors(view: View) -> list[Finding]:
    """Test each relative error of the model SE against 0."""
    if not view.shows("model_se", "model_se_error"):
        return []
    rows = view.rows_of("model_se_error").dropna(subset="value")
    aim = Aim(0, "understates its spread", "overstates its spread")
    heading = escaped(view.labels("model_se_error", "Relative error of the model SE"))
    return departures(view, heading, rows.assign(side=side_of_zero(rows, scale=1)), aim)


def departures(
    view: View, heading: str, rows: pd.DataFrame, aim: Aim, short_heading: str = "", intro: str = ""
) -> list[Finding]:
    """Return findings on where methods are below or above their aim.

    The rows' column `side` says which: -1 or 1, or 0 for neither, or NaN where there is no test.
    """
    distance = (rows["value"] - aim.nominal).abs()
    # No evidence of a departure is not evidence of none, so a finding says how large one could be.
    possible = distance + critical_value(len(rows), rows["usable"]) * rows["mcse"]
    if aim.is_rate:
        possible = possible.clip(upper=max(aim.nominal, 1 - aim.nominal))
    departs = rows["side"].abs() == 1
    is_fault = departs & (rows["side"] != aim.allowed_side)
    rows = rows.assign(distance=distance, possible=possible, departs=departs, is_fault=is_fault)

    def find(view: View, for_target: str, own: pd.DataFrame) -> list[Finding]:
        qualifier = origins.qualifier(view, own)
        on_origins = origins.explanation(view, own) + origins.own_level(view, own)
        start = f"**{short_heading or heading}{for_target}{qualifier}:**"
        return bulleted(
            heading + for_target + (qualifier if short_heading else ""),
            _bullets(view, own, aim),
            intro=f"{intro}{on_origins} {missing_outputs(view, own)}".strip(),
            brief=f"{start} {_brief(view, own, aim)}.",
            measure=own["measure"].iloc[0],
            is_discovery=bool(own["is_fault"].any()),
        )

    return for_all_targets(view, rows, find)


def _bullets(view: View, rows: pd.DataFrame, aim: Aim) -> list[str]:
    """Return a sentence on each method that departs, one on the rest, and one on the untested."""
    bullets, sound, untested = [], [], []
    for variant, own in rows.groupby("variant", sort=False):
        if own["departs"].any():
            bullets.append(f"{view.labels.markdown(variant)} {_how_it_departs(view, own, aim)}.")
        elif own["side"].notna().any():
            sound.append(variant)
        if own["side"].isna().any():
            untested.append(variant)
    if sound:
        tested = rows[rows["variant"].isin(sound) & rows["side"].notna()]
        bullets.append(
            f"No departure from {plain(aim.nominal)} is detected for {view.name_list(sound)}, "
            f"though one of up to {plain(tested['possible'].max(), 2)} is not ruled out."
        )
    if untested:
        count = counted(int(rows["side"].isna().sum()), "value")
        bullets.append(f"Not tested, for want of an error: {count} of {view.name_list(untested)}.")
    return bullets


def _how_it_departs(view: View, rows: pd.DataFrame, aim: Aim) -> str:
    clauses = listed(
        by_state(view, rows, {aim.below: rows["side"] < 0, aim.above: rows["side"] > 0})
    )
    if len(rows) == 1:
        return f"{clauses}: {quoted(rows.iloc[0])}"
    if not rows["is_fault"].any():
        values = rows["value"]
        word, nearest = (
            ("most", values.idxmax()) if aim.allowed_side < 0 else ("least", values.idxmin())
        )
        return f"{clauses}; at {word} {quoted_with_place(view, rows.loc[nearest])}"
    if rows["departs"].sum() == 1:
        return f"{clauses}: {quoted(_worst(rows))}"
    return f"{clauses}; at worst {quoted_with_place(view, _worst(rows))}"


def _brief(view: View, rows: pd.DataFrame, aim: Aim) -> str:
    """Say who departs in which direction and where, and quote the largest departure."""
    if rows["side"].isna().all():
        return "not tested, for want of a standard error"
    untested = view.variants_in(rows[rows["side"].isna()])
    ending = f"; some values of {view.name_list(untested)} cannot be tested" if untested else ""
    if not rows["is_fault"].any():
        if aim.allowed_side:
            return f"no method clearly breaks the limit of {plain(aim.nominal)}{ending}"
        return f"no departure from {plain(aim.nominal)} is detected{ending}"

    faults = rows[rows["is_fault"]].sort_values("distance", ascending=False, kind="stable")
    scenarios_of = dict(list(rows.groupby("variant")["scenario"]))
    (variant, side), worst = next(iter(faults.groupby(["variant", "side"], sort=False)))
    first = _clause(view, [variant], aim.words(side))
    first += briefly_where(view, worst["scenario"], scenarios_of[variant])
    first += f", {'at worst' if len(worst) > 1 else 'with'} {quoted(worst.iloc[0])}"

    # Methods that depart in the same direction and in the same scenarios share a clause.
    others = rows[rows["is_fault"]].drop(worst.index)
    alike: dict[tuple[float, frozenset[int], frozenset[int]], list[str]] = {}
    for (variant, side), own in others.groupby(["variant", "side"], sort=False):
        key = side, frozenset(own["scenario"]), frozenset(scenarios_of[variant])
        alike.setdefault(key, []).append(variant)
    if len(alike) < _MOST_IN_BRIEF:
        clauses = [
            _clause(view, names, aim.words(side)) + briefly_where(view, chosen, among)
            for (side, chosen, among), names in alike.items()
        ]
    else:
        clauses = [
            f"{_clause(view, view.variants_in(own), aim.words(side))} in places"
            for side, own in others.groupby("side")
        ]
    return "; ".join([first, *clauses]) + ending


def _clause(view: View, variants: list[str], words: str) -> str:
    return f"{view.name_list(variants)} {words if len(variants) == 1 else _of_several(words)}"


def _of_several(words: str) -> str:
    """Put words such as "is biased up" or "overstates its spread" into the plural."""
    verb, rest = words.split(" ", 1)
    return f"{'are' if verb == 'is' else verb.removesuffix('s')} {rest.replace('its ', 'their ')}"


def _worst(rows: pd.DataFrame) -> pd.Series:
    return rows.loc[rows.loc[rows["is_fault"], "distance"].idxmax()]
