"""Errors, warnings and messages that concern particular replicates."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twinsim.errors import FailureWarning, InputError

_ROWS_SHOWN = 8


class FitError(ValueError):
    """There is no fit: the call is refused, or a single data set failed as it would in R."""


class FitRefusal(FitError, InputError):
    """The call is faulty, or asks for something that is not supported. R may be able to run it."""


def refuse_others(function: str, others: dict[str, Any]) -> None:
    """Refuse the arguments that a model's function does not have."""
    if others:
        raise FitRefusal(f"fits.{function} does not support the argument `{next(iter(others))}`.")


class FitWarning(UserWarning):
    """R would warn about the replicates `rows`, of a block of `count`.

    The engine reads `problem`, `text`, `rows` and `count`, to find them in its block.
    """

    problem = "warned"

    def __init__(self, text: str, rows: Sequence[int] = (0,), count: int = 1) -> None:
        super().__init__(text, rows, count)
        self.text, self.rows, self.count = text, list(rows), count

    def __str__(self) -> str:
        if self.count == 1:
            return self.text
        shown = ", ".join(map(str, self.rows[:_ROWS_SHOWN]))
        more = ", ..." * (len(self.rows) > _ROWS_SHOWN)
        return f"{self.text} (in {len(self.rows)} of {self.count} replicates: {shown}{more})"


class FitFailure(FitWarning, FailureWarning):
    """R would stop with an error for these replicates. Their results are NaN."""

    problem = "failed"


class FitMessage(FitWarning):
    """R would print a message for these replicates, which is less than a warning."""

    problem = "message"


@dataclass
class Problems:
    """Collects what befalls the replicates `rows`. A mask has one value for each, or for all."""

    rows: np.ndarray
    failed: np.ndarray  # for the whole block
    noted: dict[int, list[tuple[type[FitWarning], str]]] = field(default_factory=dict)

    @classmethod
    def of_block(cls, count: int) -> "Problems":
        return cls(np.arange(count), np.zeros(count, bool))

    def following(self) -> "Problems":
        """Start anew for a later step, with the replicates that have failed so far."""
        return Problems(self.rows, self.failed.copy())

    def among(self, picks: np.ndarray) -> "Problems":
        return Problems(self.rows[picks], self.failed, self.noted)

    def warn(self, mask: Any, text: str, kind: type[FitWarning] = FitWarning) -> None:
        if not np.count_nonzero(mask):
            return
        # Nothing more is said of a replicate that has failed, since R would have stopped there.
        for row in self.rows[mask & ~self.failed[self.rows]].tolist():
            if (kind, text) not in self.noted.setdefault(row, []):
                self.noted[row].append((kind, text))
            self.failed[row] = kind is FitFailure

    @property
    def sound(self) -> np.ndarray:
        """Which of the replicates have not failed."""
        return ~self.failed[self.rows]

    def fail(self, mask: Any, text: str) -> None:
        self.warn(mask, text, FitFailure)

    def announce(self, single: bool, depth: int) -> None:
        """Give each replicate's problems in the order in which they arose.

        The warnings point to the user's line, which is `depth` calls above the caller.
        """
        groups = defaultdict(list)
        for row in sorted(self.noted):
            for position, (kind, text) in enumerate(self.noted[row]):
                groups[position, kind, text].append(row)
        for (_, kind, text), rows in sorted(groups.items(), key=lambda group: group[0][0]):
            if single and kind is FitFailure:
                raise FitError(text)
            warnings.warn(kind(text, rows, len(self.failed)), stacklevel=2 + depth)
