"""The least and greatest values of a measure, for findings that describe and test nothing."""

import pandas as pd

from twinsim.figures import origins
from twinsim.figures.view import View
from twinsim.report.findings.finding import (
    Finding,
    bulleted,
    for_all_targets,
    missing_outputs,
    quoted,
    quoted_with_place,
)

_TESTED = ("mse", "bias", "coverage", "rejection", "model_se_error")


def other_measures(view: View) -> list[Finding]:
    """Give the range of each shown measure that has no finding of its own, such as a cost."""
    findings = []
    for measure in _untested_measures(view):
        if measure in view.nominals or measure in view.directions or measure in view.parts_of_error:
            continue  # It has a finding of its own.
        heading = view.markdown_title(measure, first=True)
        if measure == "mean" and measure not in view.about.labels:
            heading = "Mean estimate"
        findings += of_all_targets(view, view.rows_of(measure).dropna(subset="value"), heading)
    return findings


def of_all_targets(view: View, rows: pd.DataFrame, heading: str, intro: str = "") -> list[Finding]:
    """Return findings with the range of each method, for the rows' targets."""

    def find(view: View, for_target: str, own: pd.DataFrame) -> list[Finding]:
        warning = missing_outputs(view, own) if intro else ""
        return of_each_method(view, own, heading + for_target, intro + warning)

    return for_all_targets(view, rows, find)


def of_each_method(view: View, rows: pd.DataFrame, heading: str, intro: str = "") -> list[Finding]:
    """Return a finding with the range of each method in the rows, which are of one measure."""
    if rows.empty:
        return []
    bullets = [
        f"{view.labels.markdown(variant)}: {over_scenarios(view, own)}."
        for variant, own in rows.groupby("variant", sort=False)
    ]
    brief = f"**{heading}{origins.qualifier(view, rows)}:** {over_methods(view, rows)}."
    intro = (intro.strip() + origins.explanation(view, rows)).strip()
    return bulleted(heading, bullets, intro, brief, rows["measure"].iloc[0], is_discovery=False)


def over_scenarios(view: View, rows: pd.DataFrame) -> str:
    """Return text such as "from 0.10 (0.01) at n = 5 to 0.92 (0.01) at n = 50"."""
    least, greatest = _extremes(rows)
    if quoted(least) != quoted(greatest):
        return f"from {quoted_with_place(view, least)} to {quoted_with_place(view, greatest)}"
    return f"{quoted(least)} throughout" if len(rows) > 1 else quoted(least)


def over_methods(view: View, rows: pd.DataFrame) -> str:
    """Return text such as "from 0.10 (0.01) for `a` to 0.92 (0.01) for `b`"."""
    if len(view.variants) == 1:
        return over_scenarios(view, rows)
    if rows["variant"].nunique() == 1:
        return f"{over_scenarios(view, rows)}, for {view.name_list(rows['variant'].unique())}"
    least, greatest = _extremes(rows)
    if least["value"] == greatest["value"]:
        return f"{over_scenarios(view, rows)}, for every method"
    # To name the methods of two different scenarios would read as a comparison of them.
    if rows["scenario"].nunique() > 1:
        return f"from {quoted(least)} to {quoted(greatest)} over all methods and {view.unit}s"
    return (
        f"from {quoted(least)} for {view.labels.markdown(least['variant'])} "
        f"to {quoted(greatest)} for {view.labels.markdown(greatest['variant'])}"
    )


def _extremes(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return rows.loc[rows["value"].idxmin()], rows.loc[rows["value"].idxmax()]


def _untested_measures(view: View) -> list[str]:
    main = view.main_measures
    if view.about.simdesign:
        return main
    if view.about.show:
        return [name for name in main if view.base(name) not in _TESTED]
    # With no truth and no test, the mean estimate is all that there is to report.
    mean = ["mean"] if "mean" in main and "mse" not in view.measures and not view.has_tests else []
    further = [name for name in main if view.base(name) in view.about.further]
    return mean + view.own_measures[:3] + further
