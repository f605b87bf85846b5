"""What the config's `nominal` and `better` ask: a test against a value, and a ranking."""

from functools import partial

import numpy as np
import pandas as pd

from twinsim.figures import captions
from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.figures.words import listed
from twinsim.measures import RATES_BY_NULL
from twinsim.report.findings import contest, ranges, ranking
from twinsim.report.findings.calibration import Aim, departures
from twinsim.report.findings.finding import Finding, bulleted, for_all_targets, missing_outputs
from twinsim.report.findings.places import where
from twinsim.report.numbers import plain

# A difference from a smaller share of the replicates may say less than the values themselves do.
_LEAST_SHARE_PAIRED = 0.9


def against_nominal(view: View) -> list[Finding]:
    """Test each measure that has a nominal value against it."""
    findings = []
    for measure, nominal in view.nominals.items():
        rows = view.against_nominal[view.against_nominal["measure"] == measure]
        below, above = (f"is {side} {plain(nominal)}" for side in ("below", "above"))
        aim = Aim(nominal, below, above, allowed_side=view.better_side(measure))
        heading = view.markdown_title(measure, first=True, qualified=False)
        findings += departures(view, heading, rows, aim, intro=_on_mixed_nulls(view, measure))
    # The config asks for these, so even the lack of a departure belongs on the first screen.
    return [finding._replace(is_discovery=True) for finding in findings]


def rankings(view: View) -> list[Finding]:
    """Rank the methods by each measure that has a direction."""
    findings = []
    for measure in view.directions:
        if measure in view.limits and measure not in view.about.better:
            continue  # Nobody has asked which test rejects the fewest true nulls.
        found = for_all_targets(view, _ranked(view, measure), partial(_ranking, measure))
        # What matters of a limit is whether it is kept, which `against_nominal` has said.
        findings += [each._replace(brief="") for each in found] if measure in view.limits else found
    return findings


def _ranked(view: View, measure: str) -> pd.DataFrame:
    """Return a measure's rows, with the `outcome` of their contest.

    `is_entrant` says that a method breaks no limit, and `gap` is its paired difference from the
    reference. `side of NAME` says where it stands against each nominal value.
    """
    rows = contest.with_differences(view, measure, view.differences.get(measure, ""))
    contests = [rows["scenario"], rows["target"]]
    rows = rows[rows["value"].notna().groupby(contests).transform("any")]
    rows = rows.assign(gap=rows["paired"], gap_mcse=rows["paired_mcse"])
    rows["is_entrant"] = True if measure in view.limits else ~view.breaks_a_limit(rows)
    for name, tested in view.against_nominal.groupby("measure"):
        rows[f"side of {name}"] = looked_up(rows, tested, "side")

    is_paired = rows["is_reference"] | (rows["pairs"] >= _LEAST_SHARE_PAIRED * rows["usable"])
    is_paired = is_paired.groupby([rows["scenario"], rows["target"]]).transform("all")
    sign = -view.better_side(measure)  # In a contest, the lower value wins.
    entrants = rows.assign(
        value=sign * rows["value"], paired=sign * rows["paired"].where(is_paired)
    )
    entrants["paired_mcse"] = rows["paired_mcse"].where(is_paired)
    return contest.with_outcomes(
        view, rows, entrants[rows["is_entrant"]], contest.count_pairs(rows)
    )


def _ranking(measure: str, view: View, for_target: str, rows: pd.DataFrame) -> list[Finding]:
    title = view.markdown_title(measure, first=True)
    if rows["variant"].nunique() < 2:
        return ranges.of_each_method(view, rows.dropna(subset="value"), title + for_target)
    superlative = "highest" if view.directions[measure] == "higher" else "lowest"
    if measure in view.limits:  # The plain title heads the test against the limit.
        title = f"{superlative.capitalize()} {view.markdown_title(measure)}"
    outcomes = ranking.outcomes_in(rows)
    to_quote = rows.assign(value=rows["value"].where(rows["is_entrant"]))
    bullets = ranking.sentences(view, outcomes, to_quote, superlative)
    bullets += _where_there_is_no_contest(view, rows)

    intro = (
        "Methods are compared on the same replicates, so a gap can be clear even if it is small."
    )
    among = ""
    if excluded := view.variants_in(rows[~rows["is_entrant"]]):
        limits = captions.limits(view)
        intro += f" This leaves out {view.name_list(excluded)} wherever {limits} is clearly broken."
        among = f", among methods that do not clearly break {limits}"
    intro += f"{_on_leaders_that_depart(view, rows, measure)} {missing_outputs(view, rows)}"
    caveat = _on_leaders_that_depart(view, rows[rows["outcome"].map(ranking.is_named)], measure)
    in_brief = ranking.brief(view, outcomes, superlative, rows["scenario"])
    if not outcomes and to_quote["value"].notna().any():  # There is no contest anywhere.
        in_brief = f"{ranges.over_methods(view, to_quote.dropna(subset='value'))}."
    brief = f"**{title}{for_target}**{among}: {in_brief}{caveat}"
    return bulleted(title + for_target, bullets, intro, brief, measure)


def _where_there_is_no_contest(view: View, rows: pd.DataFrame) -> list[str]:
    """Return sentences on the scenarios in which only one method can be ranked, or none."""
    alone = rows[rows["outcome"].isna() & rows["is_entrant"]]
    sentences = [
        f"Only {view.labels.markdown(variant)} can be ranked"
        f"{where(view, own['scenario'], rows['scenario'])}."
        for variant, own in alone.groupby("variant", sort=False)
    ]
    with_none = np.setdiff1d(rows["scenario"], rows.loc[rows["is_entrant"], "scenario"])
    if len(with_none):
        place = where(view, with_none, rows["scenario"])
        sentences.append(f"Every method breaks {captions.limits(view)}{place}.")
    return sentences


def _on_leaders_that_depart(view: View, rows: pd.DataFrame, measure: str) -> str:
    """Warn that a leader misses a nominal value, as one does that wins by false discoveries."""
    leads = [
        outcome is not None and outcome.kind != "alone" and variant in outcome.leaders
        for variant, outcome in zip(rows["variant"], rows["outcome"], strict=True)
    ]
    leaders = rows[np.array(leads, bool)]
    text = ""
    for name, nominal in view.nominals.items():
        if name == measure or name in view.limits or f"side of {name}" not in rows:
            continue
        clauses = [
            f"{word} {plain(nominal)} for {view.name_list(names)}"
            for side, word in ((1, "above"), (-1, "below"))
            if (names := view.variants_in(leaders[leaders[f"side of {name}"] == side]))
        ]
        if clauses:
            title = view.markdown_title(name)
            text += f" This takes no account of {title}, which in places is {listed(clauses)}."
    return text


def _on_mixed_nulls(view: View, measure: str) -> str:
    if measure != RATES_BY_NULL[0]:
        return ""
    return (
        "The vector's tests mix true and false nulls, so they are counted apart. This is the "
        f"share rejected among the components whose true value is {view.null_value}. It is "
        "neither a familywise error rate nor a false discovery rate."
    )
