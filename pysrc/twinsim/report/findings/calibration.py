"""Where methods miss what they promise: no bias, nominal coverage, honest standard errors."""

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import code, counted, listed
from twinsim.report.findings import prose
from twinsim.report.findings.evidence import aligned, critical, side_of_rate, side_of_zero
from twinsim.report.numbers import plain


def bias(view: View) -> list[str]:
    rows = view.of("bias").dropna(subset="value")
    # Only the last digits of the mean are rounding, or a large offset would hide a bias.
    side = side_of_zero(rows, 1e-3 * aligned(rows, view.of("mean"), "value").abs().fillna(0))
    # A run that has missed a rare, extreme value looks biased. Theory then knows better, unless
    # the cross-check, which runs on to look for such a value, has found against it.
    if not (view.results.crosscheck["verdict"] == "differs").any():
        side = side.mask((rows["exact"] == 0) & side.notna(), 0)
    return departures(view, "Bias", rows.assign(side=side), 0, ("is biased down", "is biased up"))


def coverage(view: View) -> list[str]:
    rows = view.of("coverage").dropna(subset="value")
    nominal = view.nominal("coverage")
    rows = rows.assign(side=side_of_rate(rows, nominal))
    verbs = ("covers too seldom", "covers too often")
    return departures(view, f"Coverage of {100 * nominal:g}% intervals", rows, nominal, verbs)


def standard_errors(view: View) -> list[str]:
    rows = view.of("model_se_error").dropna(subset="value")
    rows = rows.assign(side=side_of_zero(rows, 1))
    verbs = ("understates its spread", "overstates its spread")
    return departures(view, "Relative error of the model SE", rows, 0, verbs)


def departures(
    view: View, heading: str, rows: pd.DataFrame, nominal: float, verbs: tuple[str, str]
) -> list[str]:
    """Where each method is below or above a nominal value; `side` says which, for each row."""
    # No evidence of a departure is not evidence of none, so say how large one could be.
    distance = (rows["value"] - nominal).abs()
    reach = distance + critical(len(rows), rows["usable"]) * rows["mcse"]
    reach = reach.clip(upper=max(nominal, 1 - nominal) if nominal else None)  # for a rate
    rows = rows.assign(distance=distance, reach=reach)
    found = []
    for words, own in prose.by_target(rows):
        bullets, clear, untested = [], [], []
        for name, each in own.groupby("variant", sort=False):
            clauses = [
                verb + prose.where(view, scenarios, each["scenario"])
                for side, verb in zip((-1, 1), verbs, strict=True)
                if len(scenarios := each.loc[each["side"] == side, "scenario"])
            ]
            if clauses:
                off = each[each["side"].abs() == 1]
                worst = off.loc[off["distance"].idxmax()]
                end = f"; at worst {prose.value_at(view, worst)}"
                end = end if len(off) > 1 else f": {prose.extent(view, off)}"
                bullets.append(f"{code(name)} {listed(clauses)}{end}.")
            elif each["side"].notna().any():
                clear.append(name)
            if each["side"].isna().any():
                untested.append(name)
        if clear:
            tested = own[own["variant"].isin(clear) & own["side"].notna()]
            bullets.append(
                f"No departure from {nominal:g} is detected for {prose.names(clear)}, though one "
                f"of up to {plain(tested['reach'].max(), 2)} is not ruled out."
            )
        if untested:
            count = counted(int(own["side"].isna().sum()), "value")
            bullets.append(f"Not tested, for want of an error: {count} of {prose.names(untested)}.")
        found += prose.finding(heading + words, bullets, prose.incomplete(view, own))
    return found
