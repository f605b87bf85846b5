"""A study's cross-check and failures in brief, the same on the page and in the terminal."""

import re
from dataclasses import dataclass

import pandas as pd

from twinsim.figures.labels import Labels
from twinsim.figures.words import LANGUAGES
from twinsim.results.bounds import lower_bounds
from twinsim.results.schema import About, Results

CHECKS = {
    "same_draws": "Same draws",
    "independent": "Independent runs",
    "theory": "Theory",
}
NOT_CHECKED = "not checked"
# From the most to the least alarming.
VERDICTS = ("differs", "inconclusive", NOT_CHECKED, "consistent", "matches")
PASSES = ("consistent", "matches")
KINDS = ("failed", "undefined", "warned")  # the counts in a summary
SIDE = re.compile(r" \((python|r)\)$")  # ends the subject of a check against theory


@dataclass(frozen=True)
class Standing:
    """How a group of comparisons came out."""

    counts: dict[str, int]  # by verdict, in the order of VERDICTS, without zeros

    @staticmethod
    def of(verdicts: pd.Series) -> "Standing":
        counts = verdicts.value_counts()
        return Standing({name: int(counts[name]) for name in VERDICTS if counts.get(name, 0)})

    @property
    def verdict(self) -> str:
        """One disagreement decides; else the weakest pass; else why there is no pass."""
        order = ("differs", *PASSES, "inconclusive")
        return next((name for name in order if name in self.counts), NOT_CHECKED)

    @property
    def word(self) -> str:
        """For a badge: a pass that leaves something out does not look like a pass."""
        if self.verdict not in PASSES or self.counts.keys() <= set(PASSES):
            return self.verdict
        return "partly inconclusive" if "inconclusive" in self.counts else "partly unchecked"

    @property
    def detail(self) -> str:
        """The counts, where one word would hide something."""
        if len(self.counts) < 2:
            return ""
        names = sorted(self.counts, key=lambda name: name != self.verdict)
        return ", ".join(f"{self.counts[name]:,} {name}" for name in names)


def only_language(results: Results) -> str:
    """The study's language, if it has only one; else ""."""
    rows, found = results.crosscheck, set(results.summary["language"].unique())
    notes = rows.loc[rows["check"] != "theory", "note"].unique()
    alone = len(found) == 1 and all(note.startswith("it exists only in ") for note in notes)
    return LANGUAGES.get(found.pop(), "") if alone and len(notes) else ""


def standings(results: Results) -> dict[str, Standing]:
    rows = results.crosscheck
    return {check: Standing.of(rows.loc[rows["check"] == check, "verdict"]) for check in CHECKS}


def owner(about: About, subject: str) -> str:
    """The method or routine in a subject such as "yuen(trim=0.1) (r)"."""
    subject = SIDE.sub("", subject)
    methods = [name for name in about.methods if f"{subject}(".startswith(f"{name}(")]
    return max(methods, key=len, default=subject.partition("(")[0] or subject)


def shown(about: About, labels: Labels, subject: str) -> str:
    """A subject under its labels."""
    name, side = owner(about, subject), SIDE.search(subject)
    rest = SIDE.sub("", subject).removeprefix(name)
    rest = re.sub(
        r"([^(), =]+)=([^(),]*)",
        lambda found: f"{labels(found[1])} = {labels(found[2])}",
        rest,
    )
    return f"{labels(name)} {rest}".strip() + (f" in {LANGUAGES[side[1]]}" if side else "")


def losses(results: Results) -> dict[str, int]:
    """How many calls of a method there were, and how many of them are of each kind."""
    summary = results.summary
    about = results.about
    # The counts are repeated for each measure and target; one call serves all its targets.
    key = [name for name in (*about.grid, *about.tuning, "language", "method") if name in summary]
    calls = summary.groupby(key, dropna=False, observed=True, sort=False)[["reps", *KINDS]].max()
    return {name: int(total) for name, total in calls.sum().items()}


def losses_in_words(results: Results) -> str:
    """Such as "3 failed, at least 7 warned", or "" if there are none."""
    counts, bounds = losses(results), lower_bounds(results.summary["note"].unique())
    words = {kind: f"{'at least ' * (kind in bounds)}{counts[kind]:,} {kind}" for kind in KINDS}
    return ", ".join(words[kind] for kind in KINDS if counts[kind])
