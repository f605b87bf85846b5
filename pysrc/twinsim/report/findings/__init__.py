"""Findings that hold for any study, computed from its summary. docs/report.md gives the rules."""

import re
import traceback
from collections import Counter

from twinsim.figures.view import View
from twinsim.report.findings import calibration, caveats, error, power
from twinsim.report.findings.prose import Finding

_FINDINGS = (
    error.lowest,
    error.against_reference,
    calibration.bias,
    calibration.coverage,
    calibration.standard_errors,
    power.size_and_power,
    caveats.own_numbers,
    caveats.lost_replicates,
    caveats.left_out,
    caveats.remarks,
    caveats.weak_errors,
)
# A search tries each method at values of its own, where there is none to compare it with.
_OF_A_SEARCH = (calibration.bias, calibration.coverage, caveats.lost_replicates)
# Showing the one brings the finding on the other.
_STANDS_FOR = {"rmse": "mse", "relative_bias": "bias", "model_se": "model_se_error"}


def general(view: View, faults: list[str] | None = None) -> list[Finding]:
    """In the order of `show`, if given. Given a list of `faults`, one that fails is noted there."""
    found = []
    for finding in _OF_A_SEARCH if view.about.solve else _FINDINGS:
        try:
            found += finding(view)
        except Exception as fault:
            if faults is None:
                raise
            print(traceback.format_exc())  # for the log
            faults.append(f"twinsim's own finding `{finding.__name__}` failed: {fault!r}")
    order = [_STANDS_FOR.get(view.base(name), view.base(name)) for name in view.about.show]

    def place(finding: Finding) -> int:
        lists = (each for each in (view.about.show, order) if finding.measure in each)
        return next((each.index(finding.measure) for each in lists), len(order))

    return sorted(found, key=place)


def unanswered(found: list[Finding], own: list[str]) -> list[Finding]:
    """Without those that a study's own finding replaces, by starting with the same heading."""
    taken = set(map(_heading, own))
    return [finding for finding in found if _heading(finding.text) not in taken]


def _heading(markdown: str) -> str:
    bold = re.match(r"\*\*(.+?)[.:]?\*\*", markdown)
    return re.sub(r"[`\\]", "", bold[1]) if bold else ""


def in_brief(found: list[Finding], limit: int) -> list[str]:
    """The first few in a sentence each.

    Discoveries come first, and every measure gets its turn before a second target does.
    """
    briefs = [finding for finding in found if finding.brief]
    seen, ranks = Counter[str](), []
    for i, each in enumerate(briefs):
        # Size and power are two findings of one measure.
        turn = seen[each.measure] // (2 if each.measure == "rejection" else 1)
        ranks.append((i > 0 and not each.notable, turn, i))
        seen[each.measure] += 1
    return [briefs[i].brief for i in sorted(rank[-1] for rank in sorted(ranks)[:limit])]
