"""What every check finds, whether of a study or of a port."""

import math
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["matches", "consistent", "differs", "inconclusive", "not checked"]
Check = Literal["same_draws", "independent", "theory"]
FEWEST = 30  # replicates or calls behind a verdict that rests on chance


@dataclass(frozen=True)
class Finding:
    """`compared` counts values or replicates. `max_rel_diff` is NaN unless values were paired."""

    verdict: Verdict
    check: Check
    note: str = ""
    compared: int = 0
    max_rel_diff: float = math.nan
