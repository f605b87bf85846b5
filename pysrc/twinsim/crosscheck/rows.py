"""A row of the cross-check, and each check's share of the chance of a false alarm."""

import math
from typing import NamedTuple

from twinsim.compare.verdict import Finding
from twinsim.config import Point
from twinsim.engine import Outputs
from twinsim.measures import Columns
from twinsim.results.rows import Row
from twinsim.study.binding import Twins


class _Budget(NamedTuple):
    theory: float
    independent: float
    methods: float  # those that draw for themselves
    routines: float


# One chance in 10,000 for each study, so that its verdicts do not depend on the other studies.
BUDGET = _Budget(4e-5, 4e-5, 1e-5, 1e-5)


def share_of(alpha: float, checks: int) -> float:
    """In steps of ten, so that one more check seldom makes the others run again."""
    return alpha / 10 ** math.ceil(math.log10(max(checks, 10)))


def row(point: Point, subject: str, finding: Finding) -> Row:
    names = ("check", "verdict", "compared", "max_rel_diff", "note")
    return point | {"subject": subject} | {name: getattr(finding, name) for name in names}


def point_of(row: Row, twins: Twins) -> Point:
    return {name: row[name] for name in twins.config.columns}


def by_name(outputs: Outputs) -> Columns:
    """All targets' columns together, under names such as `estimate of slope`."""
    targets = outputs.targets.items()
    return {of_target(key, t): column for t, columns in targets for key, column in columns.items()}


def of_target(name: str, target: str) -> str:
    return f"{name} of {target}" if target else name
