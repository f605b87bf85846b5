"""The cells of a summary's rows, for a study and for replicates that were made elsewhere."""

import math
from typing import Any

from twinsim.measures import Measure

# A row maps a table's columns to its cells.
Row = dict[Any, Any]

# A study's summary rows also carry what the cross-check and the solver need. These keys are
# tuples, so that no grid column can have their name, and they are never written to a file.
MEASURED = ("measured",)  # the `Measure` behind the row
IS_EXACT_GIVEN = ("is exact given",)  # whether `exact` gave the value, which else was derived
LABEL = ("label",)  # the method with its tuning
RECORD = ("record",)  # a name for the stored results behind the row
TRUTH_SIZE = ("truth size",)  # the largest absolute true value, or 0 if that is unknown
TEXT_TOTALS = ("text totals",)  # how many replicates gave any text, for each text outcome

INFINITE_VARIANCE = "its variance is infinite, so it has no standard error"
NO_VALUE = Measure(math.nan, math.nan, 0, note="no replicate gave a value")


def shown(found: dict[str, Measure], expects_undefined: bool = False) -> dict[str, Measure]:
    """Return the measures that get a row. `undefined` gets one only if it is of interest."""
    found = dict(found)
    if len(found) == 1:  # A method with no result at all must still show.
        found = {"mean": NO_VALUE} | found
    if not (found["undefined"].value > 0 or expects_undefined):
        del found["undefined"]
    return found


def count_cells(reps: int, undefined: int, failed: int = 0, warned: int = 0) -> Row:
    return {"reps": reps, "undefined": undefined, "failed": failed, "warned": warned}


def measure_cells(name: str, measure: Measure, exact: float = math.nan) -> Row:
    return {
        "measure": name,
        "note": measure.note,
        "value": measure.value,
        "mcse": measure.mcse,
        "exact": exact,
    }
