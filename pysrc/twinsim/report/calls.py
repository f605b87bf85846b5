"""How often a study's methods were called, and how many of the calls had a problem."""

from twinsim.results.bounds import lower_bounds
from twinsim.results.schema import Results

PROBLEM_COUNTS = ("failed", "undefined", "warned")  # columns of the summary


def call_counts(results: Results) -> dict[str, int]:
    """Return the number of calls as "reps", and each of the `PROBLEM_COUNTS`."""
    summary, about = results.summary, results.about
    # The counts are repeated for each measure and target, but one call serves all its targets.
    key = [name for name in (*about.grid, *about.tuning, "language", "method") if name in summary]
    groups = summary.groupby(key, dropna=False, observed=True, sort=False)
    totals = groups[["reps", *PROBLEM_COUNTS]].max().sum()
    return {name: int(total) for name, total in totals.items()}


def problems_in_words(results: Results) -> str:
    """Return text such as "3 failed, at least 7 warned", or "" if no call had a problem."""
    counts = call_counts(results)
    bounds = lower_bounds(results.summary["note"].unique())
    return ", ".join(
        f"{'at least ' if name in bounds else ''}{counts[name]:,} {name}"
        for name in PROBLEM_COUNTS
        if counts[name]
    )
