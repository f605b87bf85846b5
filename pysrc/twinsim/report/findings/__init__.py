"""Findings that hold for any study, computed from its summary. docs/report.md gives the rules."""

from twinsim.figures.view import View
from twinsim.report.findings import calibration, caveats, error, power


def general(view: View) -> list[str]:
    """Each finding as Markdown."""
    return [
        *error.lowest(view),
        *error.against_reference(view),
        *calibration.bias(view),
        *calibration.coverage(view),
        *calibration.standard_errors(view),
        *power.size_and_power(view),
        *caveats.own_numbers(view),
        *caveats.lost_replicates(view),
        *caveats.weak_errors(view),
    ]
