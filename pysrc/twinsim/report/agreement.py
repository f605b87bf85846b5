"""A study's cross-check in plain words, as Markdown: what agrees, what differs, what is open."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import LANGUAGES, abridged, code, counted, escaped, listed, shortened
from twinsim.notes import NO_THEORY
from twinsim.report.similar import merged, similar_groups
from twinsim.report.verdicts import (
    CHECKS,
    LANGUAGE_SUFFIX,
    NOT_CHECKED,
    PASSES,
    function_in,
    only_language,
)

_COMMAND = re.compile(r"\s*(?:(?:Reproduce with|See): |\n)(twinsim [a-z]+ .*)\Z", re.DOTALL)
_NO_REASON_IN_NOTE = re.compile(r"^Over all scenarios: | No difference found;.*")
_HOW = {
    "same_draws": "on the same draws",
    "independent": "in independent runs",
    "theory": "against theory",
}
_NOT_METHODS = ("truth", "exact", "setup")
_VISIBLE = 1e-9  # A larger relative difference is too much to call "the same" and no more.
_MOST_LINES = 6


class Disagreement(NamedTuple):
    """A method or routine that differs."""

    sentence: str
    evidence: str = ""
    command: str = ""


class Agreement:
    """What the page says of one study's cross-check.

    Attributes:
        language: "Python" or "R" for a study that is written in that alone, and else "".
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.language = only_language(view.results)
        self._rows = rows = view.results.crosscheck
        self._against_theory = rows[rows["check"] == "theory"]
        # That an estimand matches says little, so only methods and routines count here.
        others = [name for name in _NOT_METHODS if name not in view.about.methods]
        self._between_languages = rows[(rows["check"] != "theory") & ~rows["subject"].isin(others)]

    @cached_property
    def state(self) -> Literal["differs", "agrees", "open", "alone"]:
        """The outcome in a word. It is "open" if two languages were compared with no verdict."""
        if len(self._with_verdict("differs")):
            return "differs"
        if self._between_languages["verdict"].isin(PASSES).any():
            return "agrees"
        return "alone" if self.language else "open"

    @cached_property
    def sentence(self) -> str:
        """The outcome, between the languages and against theory."""
        if self.state == "differs":
            return "**Do not rely on these results** until the failed cross-check is mended."
        return f"{self._on_languages()} {self._on_theory()}".strip()

    @cached_property
    def gaps(self) -> list[str]:
        """What was not checked or gave no verdict, and why, in a line for each reason."""
        lines = self._not_checked() + self._inconclusive()
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [
                f"The cross-check's table has {len(lines) - _MOST_LINES:,} more."
            ]
        return lines

    @property
    def has_details(self) -> bool:
        """Whether a table of the checks would say more than the sentence does."""
        return bool(self.gaps) or len(self._with_verdict(NOT_CHECKED)) < len(self._rows)

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """Each method or routine that differs, once, with its sharpest piece of evidence."""
        rows = self._with_verdict("differs")
        sharpest_first = pd.Index(list(CHECKS)).get_indexer(rows["check"]).argsort(kind="stable")
        rows = rows.iloc[sharpest_first]
        groups = dict(list(rows.groupby(self._functions(rows), sort=False)))
        # Methods come first: a routine most often differs because a method that it calls does.
        names = sorted(groups, key=lambda name: name not in self.view.about.methods)
        found = [self._disagreement(name, groups[name]) for name in names[:_MOST_LINES]]
        if rest := names[_MOST_LINES:]:
            found.append(Disagreement(f"Also differing: {self._name_list(rest)}."))
        return found

    def _on_languages(self) -> str:
        if self.state == "alone":
            return f"Written in {self.language} alone, with no twin to compare."
        if self.state == "open":
            return "**Whether Python and R agree is not known.**"
        rows = self._between_languages
        functions = self._functions(rows)
        is_match = rows["verdict"] == "matches"
        passed = set(functions[rows["verdict"].isin(PASSES)])
        matched = set(functions[is_match])
        scope = ""
        if passed != set(functions):
            scope = f" on {self._name_list(name for name in functions.unique() if name in passed)}"
        if not matched:
            return f"**No difference between Python and R was found**{scope}, by statistical tests."

        text = f"**Python and R agree**{scope}: the same draws give the same numbers"
        if (rows.loc[is_match, "max_rel_diff"] > _VISIBLE).any():
            text += " (up to rounding, or the tolerance that the config sets)"
        # Values that could not be paired were compared only in distribution.
        is_unpaired = (rows["verdict"] == "consistent") & (rows["check"] == "same_draws")
        if only_tested := list(functions[is_unpaired | functions.isin(passed - matched)].unique()):
            text += f", but {self._name_list(only_tested)} passed only a statistical test"
        return f"{text}."

    def _on_theory(self) -> str:
        rows = self._against_theory
        passed = rows[rows["verdict"].isin(PASSES)]
        if passed.empty:
            return "No exact values are given to test against." if self._has_no_theory() else ""
        if len(passed) == len(rows):
            return "The results fit the exact values."
        if (rows["verdict"] == "inconclusive").any():
            return "Where testable, the results fit the exact values."
        return f"The results of {self._who(passed)} fit their exact values."

    def _not_checked(self) -> list[str]:
        rows = self._with_verdict(NOT_CHECKED)
        # The sentence has said these two things already.
        if self.state == "alone":
            rows = rows[rows["check"] == "theory"]
        if self._has_no_theory():
            rows = rows[rows["check"] != "theory"]
        # A function that matches on the same draws has been compared, even with no run of R's own.
        between = self._between_languages
        matched = self._functions(between)[between["verdict"] == "matches"]
        rows = rows[(rows["check"] != "independent") | ~self._functions(rows).isin(matched)]
        lines = []
        by_reason = rows.groupby([rows["check"] == "theory", "note"], sort=False)
        for (is_theory, note), group in by_reason:
            what = "Not checked against theory" if is_theory else "Not compared between languages"
            why = escaped(self.view.labels.note(shortened(note.rstrip("."))))
            lines.append(f"**{what}:** {self._who(group)} ({why or 'no reason is given'}).")
        return lines

    def _inconclusive(self) -> list[str]:
        lines = []
        for check, group in self._with_verdict("inconclusive").groupby("check", sort=False):
            where = f"{self._who(group)} {escaped(place(self.view, group))}".strip()
            why = escaped(reason(self.view, group["note"])) or "no reason is given"
            lines.append(f"**Inconclusive {_HOW[check]}:** {where} ({why}).")
        return lines

    def _disagreement(self, function: str, rows: pd.DataFrame) -> Disagreement:
        who = code(function)
        if function in self.view.about.labels:
            who = f"{self._name_list([function])} ({who})"
        first = rows.iloc[0]
        context = f"{CHECKS[first['check']]}{place(self.view, rows.iloc[:1])}"
        command = _COMMAND.search(first["note"])
        return Disagreement(
            sentence=f"**{who} differs** {escaped(self._from_what(rows))}.",
            evidence=f"{context}: {shortened(_COMMAND.sub('', first['note']))}",
            command=command[1] if command else "",
        )

    def _from_what(self, rows: pd.DataFrame) -> str:
        """Return text such as "between Python and R at n = 5, and from theory, in R"."""
        is_theory = rows["check"] == "theory"
        clauses = []
        if not is_theory.all():
            clauses.append(f"between Python and R{place(self.view, rows[~is_theory])}")
        if is_theory.any():
            suffixes = rows.loc[is_theory, "subject"].str.extract(LANGUAGE_SUFFIX)[0]
            languages = [LANGUAGES[suffix] for suffix in suffixes.dropna().unique()]
            within = f", in {listed(languages)}," if languages else ""
            clauses.append(f"from theory{within}{place(self.view, rows[is_theory])}".rstrip(","))
        return ", and ".join(clauses)

    def _has_no_theory(self) -> bool:
        return bool((self._against_theory["note"] == NO_THEORY).all())

    def _with_verdict(self, verdict: str) -> pd.DataFrame:
        return self._rows[self._rows["verdict"] == verdict]

    def _functions(self, rows: pd.DataFrame) -> pd.Series:
        """Return the method or routine that each comparison is about."""
        subjects = rows["subject"].unique()
        return rows["subject"].map({each: function_in(self.view.about, each) for each in subjects})

    def _who(self, rows: pd.DataFrame) -> str:
        return self._name_list(self._functions(rows).unique())

    def _name_list(self, functions: Iterable[str]) -> str:
        return self.view.name_list(map(self.view.labels, functions))


def reason(view: View, notes: pd.Series) -> str:
    """Return why some comparisons gave no verdict: their notes, without what did pass."""
    texts = [_NO_REASON_IN_NOTE.sub("", note) for note in notes.unique()]
    groups = similar_groups(filter(None, texts))
    reasons = [shortened(merged(group)).rstrip(".") for group in groups]
    text = view.labels.note("; ".join(abridged(reasons, 2)))

    def titled(word: re.Match[str]) -> str:
        return view.title(word[0]) if word[0] in view.measures else word[0]

    # A note on theory starts with the measure that it is about.
    return re.sub(r"\w+(?=: )", titled, text)


def place(view: View, rows: pd.DataFrame) -> str:
    """Return text such as " at n = 5" or " in 3 scenarios", or "" for rows of no one scenario."""
    scenarios = rows.reindex(columns=view.grid.factors).dropna(how="all").drop_duplicates()
    if len(scenarios) == 1:
        return f" at {view.labels.settings(scenarios.to_dict('records')[0])}"
    return f" in {counted(len(scenarios), 'scenario')}" if len(scenarios) else ""


def overall(agreements: list[Agreement]) -> str:
    """Return one sentence on all the studies of a report, or "" if none has two languages."""
    states = [each.state for each in agreements]
    total, agreeing = len(states), states.count("agrees")
    if failed := states.count("differs"):
        return f"The cross-check failed in {failed} of the {total} studies."
    if agreeing == total:
        text = f"Python and R agree in {'both' if total == 2 else f'all {total}'} studies."
        if any(each.gaps for each in agreements):
            text += " What could not be checked is said below."
        return text
    if not agreeing:
        return "No study has a verdict on Python against R." if "open" in states else ""
    return (
        f"Python and R agree in {agreeing} of the {total} studies; the rest have no such verdict."
    )
