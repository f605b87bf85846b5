"""Findings that hold for any study, computed from its summary. docs/report.md gives the rules."""

import re
import traceback

from twinsim.figures.labels import DIFFERS
from twinsim.figures.view import View
from twinsim.measures import RATES_BY_NULL
from twinsim.report.findings import aims, calibration, caveats, mse, power, ranges
from twinsim.report.findings.finding import Finding

# Each of these takes a view, and returns a list of findings.
_FINDINGS = (
    aims.against_nominal,
    aims.rankings,
    mse.lowest,
    mse.against_reference,
    mse.split,
    calibration.bias,
    calibration.coverage,
    calibration.standard_errors,
    power.size_and_power,
    ranges.other_measures,
    caveats.lost_replicates,
    caveats.left_out,
    caveats.messages,
    caveats.weak_errors,
)
# A search tries each method at values of its own, where there is none to compare it with.
_OF_A_SEARCH = (
    aims.against_nominal,
    calibration.bias,
    calibration.coverage,
    caveats.lost_replicates,
)
# Showing the first of a pair brings the finding on the second.
_TESTED_AS = {"rmse": "mse", "relative_bias": "bias", "model_se": "model_se_error"}


def general(view: View, faults: list[str] | None = None) -> list[Finding]:
    """Return a study's general findings, in the order of its `show` if it has one.

    If a list of `faults` is given, a finding that fails is noted there and stops no other.
    """
    findings = []
    for find in _OF_A_SEARCH if view.about.solve else _FINDINGS:
        try:
            findings += find(view)
        except Exception as fault:
            if faults is None:
                raise
            print(traceback.format_exc())  # This goes to the log.
            faults.append(f"twinsim's own finding `{find.__name__}` failed: {fault!r}")
    return sorted(findings, key=lambda finding: _position_in_show(view, finding.measure))


def not_replaced(findings: list[Finding], own: list[str]) -> list[Finding]:
    """Return the findings whose heading does not start any of the study's own."""
    taken = set(map(_heading, own)) - {""}
    return [finding for finding in findings if _heading(finding.text) not in taken]


def in_brief(findings: list[Finding], limit: int) -> list[str]:
    """Return at most `limit` findings in a sentence each, in their own order.

    The first is always chosen, and then discoveries are preferred.
    """
    findings = [finding for finding in findings if finding.brief]
    by_priority = sorted(range(len(findings)), key=lambda i: i > 0 and not findings[i].is_discovery)
    return [findings[i].brief for i in sorted(by_priority[:limit])]


def _position_in_show(view: View, measure: str) -> int:
    shown = view.about.show
    if measure in shown:
        return shown.index(measure)
    if measure in RATES_BY_NULL:
        measure = "rejection"
    tested = [_TESTED_AS.get(view.base(name), view.base(name)) for name in shown]
    return tested.index(measure) if measure in tested else len(shown)


def _heading(markdown: str) -> str:
    bold = re.match(r"\*\*(.+?)[.:]?\*\*", markdown)
    return re.sub(rf"[`\\{DIFFERS}]", "", bold[1]) if bold else ""
