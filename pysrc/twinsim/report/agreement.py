"""A study's cross-check in plain words, as Markdown: what agrees, what differs, what is open."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, code, counted, escaped, few, listed
from twinsim.report.messages import alike, merged, shortened
from twinsim.report.verdicts import CHECKS, NOT_CHECKED, PASSES, SIDE, only_language, owner

_COMMAND = re.compile(r"\s*(?:(?:Reproduce with|See): |\n)(twinsim [a-z]+ .*)\Z", re.DOTALL)
_NO_THEORY = "no exact value is given"
_HOW = {
    "same_draws": "on the same draws",
    "independent": "in independent runs",
    "theory": "against theory",
}
_ROLES = ("truth", "exact", "setup")
_VISIBLE = 1e-9  # a larger relative difference is too much to call "the same" and no more
_LINES = 6


class Slip(NamedTuple):
    """A method or routine that differs."""

    sentence: str
    evidence: str
    command: str


def reason(view: View, notes: pd.Series) -> str:
    """Why some comparisons gave no verdict: their notes, without what did pass."""
    texts = [
        re.sub(r"^Over all scenarios: | No difference found;.*", "", n) for n in notes.unique()
    ]
    reasons = [shortened(merged(group)).rstrip(".") for group in alike(filter(None, texts))]
    text = view.labels.note("; ".join(few(reasons, 2)))
    # A note on theory starts with the measure that it is about.
    return re.sub(
        r"\w+(?=: )",
        lambda name: view.title(name[0]) if name[0] in view.measures else name[0],
        text,
    )


def place(view: View, rows: pd.DataFrame) -> str:
    """Such as " at n = 5" or " in 3 scenarios"; nothing for rows that are of no one scenario."""
    points = rows.reindex(columns=view.factors).dropna(how="all").drop_duplicates()
    if len(points) == 1:
        return f" at {view.labels.settings(points.to_dict('records')[0])}"
    return f" in {counted(len(points), 'scenario')}" if len(points) else ""


@dataclass
class Agreement:
    view: View

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return self.view.results.crosscheck

    @cached_property
    def _between(self) -> pd.DataFrame:
        """The comparisons of methods and routines. That an estimand matches says little."""
        roles = [name for name in _ROLES if name not in self.view.about.methods]
        return self._rows[(self._rows["check"] != "theory") & ~self._rows["subject"].isin(roles)]

    def _with(self, *verdicts: str) -> pd.DataFrame:
        return self._rows[self._rows["verdict"].isin(verdicts)]

    def _owners(self, rows: pd.DataFrame) -> pd.Series:
        return rows["subject"].map({s: owner(self.view.about, s) for s in rows["subject"].unique()})

    def _names(self, names: list[str]) -> str:
        return self.view.names(map(self.view.labels, names))

    def _who(self, rows: pd.DataFrame) -> str:
        return self._names(list(self._owners(rows).unique()))

    @cached_property
    def language(self) -> str:
        return only_language(self.view.results)

    @cached_property
    def state(self) -> str:
        """One of "differs", "agrees", "open" (no verdict on the languages) and "alone"."""
        if len(self._with("differs")):
            return "differs"
        if self._between["verdict"].isin(PASSES).any():
            return "agrees"
        return "alone" if self.language else "open"

    @cached_property
    def sentence(self) -> str:
        if self.state == "differs":
            return "**Do not rely on these results** until the failed cross-check is mended."
        return f"{self._of_languages()} {self._of_theory()}".strip()

    def _of_languages(self) -> str:
        if self.state == "alone":
            return f"Written in {self.language} alone, with no twin to compare."
        if self.state == "open":
            return "**Whether Python and R agree is not known.**"
        between = self._between
        owners = self._owners(between)
        passed = set(owners[between["verdict"].isin(PASSES)])
        matched = set(owners[between["verdict"] == "matches"])
        scope = ""
        if passed != set(owners):
            scope = f" on {self._names([name for name in owners.unique() if name in passed])}"
        if not matched:
            return f"**No difference between Python and R was found**{scope}, by statistical tests."
        # Values that could not be paired were compared only in distribution.
        unpaired = (between["verdict"] == "consistent") & (between["check"] == "same_draws")
        by_test = list(owners[unpaired | owners.isin(passed - matched)].unique())
        text = f"**Python and R agree**{scope}: the same draws give the same numbers"
        if (between.loc[between["verdict"] == "matches", "max_rel_diff"] > _VISIBLE).any():
            text += " (up to rounding, or the tolerance that the config sets)"
        if by_test:
            text += f", but {self._names(by_test)} passed only a statistical test"
        return f"{text}."

    def _of_theory(self) -> str:
        rows = self._rows[self._rows["check"] == "theory"]
        passed = rows[rows["verdict"].isin(PASSES)]
        if passed.empty:
            absent = (rows["note"] == _NO_THEORY).all()
            return "No exact values are given to test against." if absent else ""
        if len(passed) == len(rows):
            return "The results fit the exact values."
        if (rows["verdict"] == "inconclusive").any():
            return "Where testable, the results fit the exact values."
        return f"The results of {self._who(passed)} fit their exact values."

    @cached_property
    def gaps(self) -> list[str]:
        """What was not checked or gave no verdict, and why: a line for each reason."""
        rows, lines = self._with(NOT_CHECKED), []
        # The sentence has said these already.
        if self.state == "alone":
            rows = rows[rows["check"] == "theory"]
        if (self._rows.loc[self._rows["check"] == "theory", "note"] == _NO_THEORY).all():
            rows = rows[rows["check"] != "theory"]
        for (of_theory, note), group in rows.groupby(
            [rows["check"] == "theory", "note"], sort=False
        ):
            what = "Not checked against theory" if of_theory else "Not compared between languages"
            why = (
                escaped(self.view.labels.note(shortened(note.rstrip(".")))) or "no reason is given"
            )
            lines.append(f"**{what}:** {self._who(group)} ({why}).")
        for check, group in self._with("inconclusive").groupby("check", sort=False):
            where = f"{self._who(group)} {escaped(place(self.view, group))}".strip()
            why = escaped(reason(self.view, group["note"])) or "no reason is given"
            lines.append(f"**Inconclusive {_HOW[check]}:** {where} ({why}).")
        if len(lines) > _LINES:
            lines[_LINES:] = [f"The cross-check's table has {len(lines) - _LINES:,} more."]
        return lines

    @property
    def has_details(self) -> bool:
        """Whether a table of the checks would say more than the sentence does."""
        return bool(self.gaps) or len(self._with(NOT_CHECKED)) < len(self._rows)

    @cached_property
    def slips(self) -> list[Slip]:
        """Each method or routine that differs, once, with its sharpest piece of evidence."""
        rows = self._with("differs")
        rows = rows.iloc[pd.Index(list(CHECKS)).get_indexer(rows["check"]).argsort(kind="stable")]
        groups = list(rows.groupby(self._owners(rows), sort=False))
        # A routine most often differs because a method that it calls does.
        groups.sort(key=lambda group: group[0] not in self.view.about.methods)
        slips = [self._slip(name, group) for name, group in groups[:_LINES]]
        if rest := [name for name, _ in groups[_LINES:]]:
            slips.append(Slip(f"Also differing: {self._names(rest)}.", "", ""))
        return slips

    def _slip(self, name: str, rows: pd.DataFrame) -> Slip:
        between, theory = rows[rows["check"] != "theory"], rows[rows["check"] == "theory"]
        clauses = [f"between Python and R{place(self.view, between)}"] * bool(len(between))
        if len(theory):
            sides = theory["subject"].str.extract(SIDE)[0].dropna().unique()
            within = f", in {listed(LANGUAGES[side] for side in sides)}," if len(sides) else ""
            clauses.append(f"from theory{within}{place(self.view, theory)}".rstrip(","))
        who = code(name)
        if name in self.view.about.labels:
            who = f"{self._names([name])} ({who})"
        note = rows["note"].iloc[0]
        command = _COMMAND.search(note)
        context = f"{CHECKS[rows['check'].iloc[0]]}{place(self.view, rows.iloc[:1])}: "
        return Slip(
            f"**{who} differs** {escaped(', and '.join(clauses))}.",
            context + shortened(_COMMAND.sub("", note)),
            command[1] if command else "",
        )


def overall(agreements: list[Agreement]) -> str:
    """One sentence on all the studies of a report."""
    states = [each.state for each in agreements]
    total, agreeing = len(states), states.count("agrees")
    if failed := states.count("differs"):
        return f"The cross-check failed in {failed} of the {total} studies."
    if agreeing == total:
        open_points = any(each.gaps for each in agreements)
        return (
            f"Python and R agree in {'both' if total == 2 else f'all {total}'} studies."
            + " What could not be checked is said below." * open_points
        )
    if not agreeing:
        return "No study has a verdict on Python against R." * ("open" in states)
    return (
        f"Python and R agree in {agreeing} of the {total} studies; the rest have no such verdict."
    )
