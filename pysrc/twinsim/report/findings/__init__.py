"""Findings that hold for any study, computed from its summary. docs/report.md gives the rules."""

import traceback

from twinsim.figures.view import View
from twinsim.report.findings import calibration, caveats, error, power

_FINDINGS = (
    error.lowest,
    error.against_reference,
    calibration.bias,
    calibration.coverage,
    calibration.standard_errors,
    power.size_and_power,
    caveats.own_numbers,
    caveats.lost_replicates,
    caveats.remarks,
    caveats.weak_errors,
)


def general(view: View, faults: list[str] | None = None) -> list[str]:
    """Each finding as Markdown. Given a list of `faults`, one that fails is noted there."""
    found = []
    for finding in _FINDINGS:
        try:
            found += finding(view)
        except Exception as fault:
            if faults is None:
                raise
            print(traceback.format_exc())  # for the log
            faults.append(f"twinsim's own finding `{finding.__name__}` failed: {fault!r}")
    return found
