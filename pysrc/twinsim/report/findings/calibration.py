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
    by_target,
    missing_outputs,
    quoted,
    quoted_with_place,
)
from twinsim.report.findings.places import by_state, in_how_many
from twinsim.report.numbers import plain
from twinsim.results.significance import critical_value, side_of_rate, side_of_zero


class Aim(NamedTuple):
    """The value that a measure should have, and what a method does that is below or above it."""

    nominal: float
    below: str
    above: str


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
    aim = Aim(view.nominal("coverage"), "covers too seldom", "covers too often")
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
    view: View, heading: str, rows: pd.DataFrame, aim: Aim, short_heading: str = ""
) -> list[Finding]:
    """Return a finding for each target on where methods are below or above their aim.

    The rows' column `side` says which: -1 or 1, or 0 for neither, or NaN where there is no test.
    """
    distance = (rows["value"] - aim.nominal).abs()
    # No evidence of a departure is not evidence of none, so a finding says how large one could be.
    possible = distance + critical_value(len(rows), rows["usable"]) * rows["mcse"]
    if aim.nominal:  # It is a rate, which lies between 0 and 1.
        possible = possible.clip(upper=max(aim.nominal, 1 - aim.nominal))
    rows = rows.assign(distance=distance, possible=possible, departs=rows["side"].abs() == 1)

    findings = []
    for for_target, own in by_target(view, rows):
        start = f"{short_heading or heading}{for_target}{origins.qualifier(view, own)}"
        on_origins = origins.explanation(view, own) + origins.own_level(view, own)
        findings += bulleted(
            heading + for_target,
            _bullets(view, own, aim),
            intro=f"{on_origins} {missing_outputs(view, own)}".strip(),
            brief=f"**{start}:** {_brief(view, own, aim)}.",
            measure=own["measure"].iloc[0],
            is_discovery=bool(own["departs"].any()),
        )
    return findings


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
            f"No departure from {aim.nominal:g} is detected for {view.name_list(sound)}, "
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
    if rows["departs"].sum() == 1:
        return f"{clauses}: {quoted(_worst(rows))}"
    return f"{clauses}; at worst {quoted_with_place(view, _worst(rows))}"


def _brief(view: View, rows: pd.DataFrame, aim: Aim) -> str:
    """Return the largest departure, and who else departs."""
    if rows["side"].isna().all():
        return "not tested, for want of a standard error"
    if not rows["departs"].any():
        return f"no departure from {aim.nominal:g} is detected"
    worst = _worst(rows)
    own = rows[rows["variant"] == worst["variant"]]
    count = int((own["side"] == worst["side"]).sum())
    text = (
        f"{view.labels.markdown(worst['variant'])} {aim.above if worst['side'] > 0 else aim.below}"
        f"{in_how_many(view, count, len(own))}, {'at worst' if count > 1 else 'with'} "
        f"{quoted(worst)}"
    )
    departing = rows.loc[rows["departs"], "variant"].unique()
    if others := [variant for variant in departing if variant != worst["variant"]]:
        who = view.name_list(others) if len(others) <= 3 else f"{len(others):,} other methods"
        text += f"; {who} also {'departs' if len(others) == 1 else 'depart'} from {aim.nominal:g}"
    return text


def _worst(rows: pd.DataFrame) -> pd.Series:
    return rows.loc[rows.loc[rows["departs"], "distance"].idxmax()]
