"""A study's cross-check and failures in brief, the same on the page and in the terminal."""

from dataclasses import dataclass

import pandas as pd

from twinsim.figures.words import LANGUAGES, listed, settings
from twinsim.results.schema import Results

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


def unchecked(results: Results) -> list[str]:
    """What was not checked or gave no verdict, and why: a line for each reason."""
    rows = results.crosscheck
    reasons: dict[str, dict[str, dict[str, None]]] = {}
    gaps = rows.loc[rows["verdict"] == NOT_CHECKED, ["check", "subject", "note"]]
    for check, subject, note in gaps.drop_duplicates().itertuples(index=False):
        reasons.setdefault(note, {}).setdefault(subject, {})[check] = None
    lines = []
    for note, subjects in reasons.items():
        alike: dict[tuple[str, ...], list[str]] = {}
        for subject, checks in subjects.items():
            alike.setdefault(tuple(checks), []).append(subject)
        for names, group in alike.items():
            lines.append(_gap(group, names, note))
    for method, about in results.about.methods.items():
        if about.get("unchecked") and not any(about["unchecked"] in line for line in lines):
            lines.append(f"{method}: {about['unchecked']}")
    if absent := [check for check in CHECKS if not (rows["check"] == check).any()]:
        lines.append(_gap([], tuple(absent), "there was nothing to compare"))
    return lines


def _gap(subjects: list[str], checks: tuple[str, ...], note: str) -> str:
    what = listed(CHECKS[check].lower() for check in checks)
    if subjects := [subject for subject in subjects if subject]:
        what += f" for {listed(few(subjects, 6))}"
    return f"{what}: {note}" if note else what


def few(items: list[str], limit: int) -> list[str]:
    """The first items, and a count of the rest."""
    return items if len(items) <= limit + 1 else [*items[:limit], f"{len(items) - limit:,} more"]


def disagreements(results: Results, limit: int) -> tuple[list[dict[str, str]], int]:
    """The first disagreements, one for each check and subject before any repeats, and the total."""
    rows = results.crosscheck
    rows = rows[rows["verdict"] == "differs"]
    turn = rows.groupby(["check", "subject"], observed=True).cumcount().to_numpy()
    first = rows.iloc[turn.argsort(kind="stable")[:limit]]
    return [
        {
            "check": CHECKS[row["check"]].lower(),
            "subject": row["subject"],
            "scenario": settings({name: row.get(name) for name in results.about.grid}),
            "note": row["note"],
        }
        for row in first.to_dict("records")
    ], len(rows)


def losses(results: Results) -> dict[str, int]:
    """How many calls of a method there were, and how many of them are of each kind."""
    summary = results.summary
    about = results.about
    # The counts are repeated for each measure and target; one call serves all its targets.
    key = [name for name in (*about.grid, *about.tuning, "language", "method") if name in summary]
    calls = summary.groupby(key, dropna=False, observed=True, sort=False)[["reps", *KINDS]].max()
    return {name: int(total) for name, total in calls.sum().items()}
