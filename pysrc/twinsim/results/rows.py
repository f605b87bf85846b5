"""The cells of a summary's rows, for a study and for replicates that were made elsewhere."""

import math
from typing import Any

from twinsim.measures import Measure


def shown(found: dict[str, Measure], expects_undefined: bool = False) -> dict[str, Measure]:
    """`undefined` shows only if it matters, and a method with no result at all must still show."""
    if len(found) == 1:
        found = {"mean": Measure(math.nan, math.nan, 0, note="no replicate gave a value")} | found
    matters = found["undefined"].value > 0 or expects_undefined
    return {name: measure for name, measure in found.items() if name != "undefined" or matters}


def count_cells(reps: int, undefined: int, failed: int = 0, warned: int = 0) -> dict[str, Any]:
    return {"reps": reps, "undefined": undefined, "failed": failed, "warned": warned}


def measure_cells(name: str, measure: Measure, exact: float = math.nan) -> dict[str, Any]:
    values = {"value": measure.value, "mcse": measure.mcse, "exact": exact}
    return {"measure": name, "note": measure.note} | values
