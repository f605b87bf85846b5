"""The cross-check's checks, subjects and verdicts, named alike on the page and in the terminal."""

import re
from dataclasses import dataclass

import pandas as pd

from twinsim.figures.labels import Labels
from twinsim.figures.words import LANGUAGES
from twinsim.notes import ONLY_IN
from twinsim.results.schema import About, Results

# The titles of the checks, with the sharpest first.
CHECKS = {
    "same_draws": "Same draws",
    "independent": "Independent runs",
    "theory": "Theory",
}
NOT_CHECKED = "not checked"
# These go from the most to the least alarming.
VERDICTS = ("differs", "inconclusive", NOT_CHECKED, "consistent", "matches")
PASSES = ("consistent", "matches")
LANGUAGE_SUFFIX = re.compile(r" \((python|r)\)$")  # It ends the subject of a check against theory.
_TUNING_VALUE = re.compile(r"([^(), =]+)=([^(),]*)")


@dataclass(frozen=True)
class VerdictCounts:
    """How a group of comparisons came out."""

    counts: dict[str, int]  # by verdict, in the order of VERDICTS, without zeros

    @staticmethod
    def of(verdicts: pd.Series) -> "VerdictCounts":
        counts = verdicts.value_counts()
        return VerdictCounts({name: int(counts[name]) for name in VERDICTS if counts.get(name, 0)})

    @property
    def verdict(self) -> str:
        """The group's verdict: any disagreement, or else the weakest pass, or else why none."""
        order = ("differs", *PASSES, "inconclusive")
        return next((name for name in order if name in self.counts), NOT_CHECKED)

    @property
    def badge(self) -> str:
        """The verdict for a table. A pass that leaves something out must not look like one."""
        if self.verdict not in PASSES or self.counts.keys() <= set(PASSES):
            return self.verdict
        return "partly inconclusive" if "inconclusive" in self.counts else "partly unchecked"

    @property
    def detail(self) -> str:
        """The counts in words, or "" if the verdict alone hides nothing."""
        if len(self.counts) < 2:
            return ""
        names = sorted(self.counts, key=lambda name: name != self.verdict)
        return ", ".join(f"{self.counts[name]:,} {name}" for name in names)


def only_language(results: Results) -> str:
    """Return "Python" or "R" if the study is written in that alone, and else ""."""
    languages = results.summary["language"].unique()
    rows = results.crosscheck
    notes = rows.loc[rows["check"] != "theory", "note"].unique()
    has_no_twin = len(notes) > 0 and all(note.startswith(ONLY_IN) for note in notes)
    return LANGUAGES.get(languages[0], "") if len(languages) == 1 and has_no_twin else ""


def function_in(about: About, subject: str) -> str:
    """Return the method or routine that a subject such as "yuen(trim=0.1) (r)" is about."""
    subject = LANGUAGE_SUFFIX.sub("", subject)
    # A method's own name may hold a parenthesis, so the longest name that fits is taken.
    methods = [name for name in about.methods if subject == name or subject.startswith(f"{name}(")]
    return max(methods, key=len, default=subject.partition("(")[0] or subject)


def shown_subject(about: About, labels: Labels, subject: str) -> str:
    """Return a subject under its labels, such as "Yuen (trim = 0.1) in R"."""
    name = function_in(about, subject)
    tuning = LANGUAGE_SUFFIX.sub("", subject).removeprefix(name)
    tuning = _TUNING_VALUE.sub(lambda found: f"{labels(found[1])} = {labels(found[2])}", tuning)
    shown = f"{labels(name)} {tuning}".strip()
    if language := LANGUAGE_SUFFIX.search(subject):
        shown += f" in {LANGUAGES[language[1]]}"
    return shown
