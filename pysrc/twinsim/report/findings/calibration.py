"""Where methods miss what they promise: no bias, nominal coverage, honest standard errors."""

import pandas as pd

from twinsim.figures import origins
from twinsim.figures.evidence import aligned, critical, side_of_rate, side_of_zero
from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped, listed
from twinsim.report.findings import prose
from twinsim.report.numbers import plain, with_error


def bias(view: View) -> list[prose.Finding]:
    if not view.shows("bias", "relative_bias"):
        return []
    rows = view.of("bias").dropna(subset="value")
    # Only the last digits of the mean are rounding, or a large offset would hide a bias.
    side = side_of_zero(rows, 1e-3 * aligned(rows, view.of("mean"), "value").abs().fillna(0))
    # A run that has missed a rare, extreme value looks biased. Theory then knows better, unless
    # the cross-check, which runs on to look for such a value, has found against it.
    if not (view.results.crosscheck["verdict"] == "differs").any():
        side = side.mask((rows["exact"] == 0) & side.notna(), 0)
    verbs = ("is biased down", "is biased up")
    return departures(view, view.said("bias", first=True), rows.assign(side=side), 0, verbs)


def coverage(view: View) -> list[prose.Finding]:
    if not view.shows("coverage"):
        return []
    rows = view.of("coverage").dropna(subset="value")
    nominal = view.nominal("coverage")
    rows = rows.assign(side=side_of_rate(rows, nominal))
    verbs = ("covers too seldom", "covers too often")
    heading = escaped(view.labels("coverage", f"Coverage of {100 * nominal:g}% intervals"))
    return departures(view, heading, rows, nominal, verbs)


def standard_errors(view: View) -> list[prose.Finding]:
    if not view.shows("model_se", "model_se_error"):
        return []
    rows = view.of("model_se_error").dropna(subset="value")
    rows = rows.assign(side=side_of_zero(rows, 1))
    verbs = ("understates its spread", "overstates its spread")
    heading = escaped(view.labels("model_se_error", "Relative error of the model SE"))
    return departures(view, heading, rows, 0, verbs)


def departures(
    view: View,
    heading: str,
    rows: pd.DataFrame,
    nominal: float,
    verbs: tuple[str, str],
    short: str = "",
) -> list[prose.Finding]:
    """Where each method is below or above a nominal value; `side` says which, for each row."""
    # No evidence of a departure is not evidence of none, so say how large one could be.
    distance = (rows["value"] - nominal).abs()
    reach = distance + critical(len(rows), rows["usable"]) * rows["mcse"]
    reach = reach.clip(upper=max(nominal, 1 - nominal) if nominal else None)  # for a rate
    rows = rows.assign(distance=distance, reach=reach)
    found = []
    for words, own in prose.by_target(view, rows):
        bullets, clear, untested = [], [], []
        for name, each in own.groupby("variant", sort=False):
            states = {verbs[0]: each["side"] < 0, verbs[1]: each["side"] > 0}
            if clauses := prose.by_state(view, each, states):
                off = each[each["side"].abs() == 1]
                worst = off.loc[off["distance"].idxmax()]
                end = f"; at worst {prose.value_at(view, worst)}"
                end = end if len(off) > 1 else f": {prose.extent(view, off)}"
                bullets.append(f"{view.labels.said(name)} {listed(clauses)}{end}.")
            elif each["side"].notna().any():
                clear.append(name)
            if each["side"].isna().any():
                untested.append(name)
        if clear:
            tested = own[own["variant"].isin(clear) & own["side"].notna()]
            bullets.append(
                f"No departure from {nominal:g} is detected for {view.names(clear)}, "
                f"though one of up to {plain(tested['reach'].max(), 2)} is not ruled out."
            )
        if untested:
            count = counted(int(own["side"].isna().sum()), "value")
            bullets.append(f"Not tested, for want of an error: {count} of {view.names(untested)}.")
        start = f"{short or heading}{words}{origins.qualifier(view, own)}"
        brief = f"**{start}:** {_brief(view, own, nominal, verbs)}."
        intro = origins.explanation(view, own) + origins.own_level(view, own)
        intro = f"{intro} {prose.incomplete(view, own)}".strip()
        [said] = prose.finding(heading + words, bullets, intro, brief, own["measure"].iloc[0])
        found.append(said._replace(notable=bool((own["side"].abs() == 1).any())))
    return found


def _brief(view: View, rows: pd.DataFrame, nominal: float, verbs: tuple[str, str]) -> str:
    """The largest departure, and who else departs."""
    off = rows[rows["side"].abs() == 1]
    if off.empty:
        if rows["side"].isna().all():
            return "not tested, for want of a standard error"
        return f"no departure from {nominal:g} is detected"
    worst = off.loc[off["distance"].idxmax()]
    own = rows[rows["variant"] == worst["variant"]]
    count = int((own["side"] == worst["side"]).sum())
    text = f"{view.names([worst['variant']])} {verbs[int(worst['side'] > 0)]}"
    text += prose.share(view, count, len(own)) + (", at worst " if count > 1 else ", with ")
    text += with_error(worst["value"], worst["mcse"])
    if others := [name for name in off["variant"].unique() if name != worst["variant"]]:
        verb = "departs" if len(others) == 1 else "depart"
        who = view.names(others) if len(others) <= 3 else f"{len(others):,} other methods"
        text += f"; {who} also {verb} from {nominal:g}"
    return text
