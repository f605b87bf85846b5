"""A row of the cross-check, and each check's share of the chance of a false alarm."""

import math
from typing import NamedTuple

from twinsim.config import Point
from twinsim.results.summary import Row

NOT_CHECKED = "not checked"


class Budget(NamedTuple):
    theory: float
    independent: float
    methods: float  # those that draw for themselves
    routines: float

    @staticmethod
    def of(alpha: float) -> "Budget":
        return Budget(0.4 * alpha, 0.4 * alpha, 0.1 * alpha, 0.1 * alpha)


def row(
    point: Point,
    check: str,
    subject: str,
    verdict: str,
    compared: int = 0,
    max_rel_diff: float = math.nan,
    note: str = "",
) -> Row:
    return point | {
        "check": check,
        "subject": subject,
        "verdict": verdict,
        "compared": compared,
        "max_rel_diff": max_rel_diff,
        "note": note,
    }


def of_target(name: str, target: str) -> str:
    return f"{name} of {target}" if target else name
