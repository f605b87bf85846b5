"""Whose test or interval a measure describes: the method's own, or one that twinsim made for it.

A measure's note says so, and the report reads it back from the summary. A method that gives a
p value or both bounds of an interval needs no such note.
"""

import re

NO_P_VALUE = "no p value"
WALD_TEST = f"{NO_P_VALUE}: twinsim's Wald test"
INTERVAL_TEST = f"{NO_P_VALUE}: a test"
WALD_INTERVAL = "no interval: twinsim's Wald interval"
OWN_REJECT = "the method's own `reject`"
OWN_COVERED = "the method's own `covered`"
_MADE = re.compile(f"({NO_P_VALUE}|{WALD_INTERVAL})[^;]*")


def wald_test(null: float) -> str:
    """Return the note on a rejection rate that comes from an estimate and its standard error."""
    return f"{WALD_TEST} of {null:.15g}, from `se`"


def interval_test(null: float) -> str:
    """Return the note on a rejection rate that comes from the bounds of an interval."""
    return f"{INTERVAL_TEST} of {null:.15g}, from the interval"


def wald_interval(is_partly_given: bool) -> str:
    """Return the note on a measure of intervals that come from a standard error."""
    note = f"{WALD_INTERVAL}, from `se`"
    return f"{note}, in the replicates without bounds" if is_partly_given else note


def made_by_twinsim(note: str) -> str:
    """Return the part of a note which says that twinsim made the test or interval, or ""."""
    found = _MADE.search(note)
    return found[0] if found else ""
