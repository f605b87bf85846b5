"""The outcome of checking a port."""

import json
import math
import re
import shutil
import textwrap
from dataclasses import dataclass, field
from typing import Any

from twinsim.checks.verdict import Finding

EXIT_STATUS = {"matches": 0, "consistent": 0, "differs": 1, "inconclusive": 3}


@dataclass(frozen=True)
class PortCheck(Finding):
    """`compared` counts values and `calls` the calls of each function behind the verdict.

    `max_rel_diff` is NaN unless values were compared on the same draws. `values` holds some of
    those compared, as Python's array and R's by output, for a plot.
    """

    calls: int = 0
    cause: str = ""
    function: str = ""
    command: str = ""
    values: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def as_text(self, wrapped: bool = False) -> str:
        """The verdict, the note, the cause on a line of its own, and how to reproduce a failure."""
        note = re.split(r" (?=(?:Likely|Possible) cause: )", self.note)
        if wrapped:
            width = min(shutil.get_terminal_size().columns, 100)
            note = [textwrap.fill(part, width, break_on_hyphens=False) for part in note]
        again = [f"Reproduce: {self.command}"] if EXIT_STATUS[self.verdict] else []
        return "\n".join([f"{self.function}: {self.verdict}", *note, *again])

    def as_json(self) -> str:
        found = {key: value for key, value in vars(self).items() if key != "values"}
        found["max_rel_diff"] = self.max_rel_diff if math.isfinite(self.max_rel_diff) else None
        return json.dumps(found, indent=2)
