"""A row of the cross-check, and the names that its note gives to outputs."""

from twinsim.compare.verdict import Finding
from twinsim.config import Point
from twinsim.engine import Outputs
from twinsim.measures import Columns
from twinsim.results.rows import Row
from twinsim.study.binding import Twins


def row(point: Point, subject: str, finding: Finding) -> Row:
    """Return the row of a finding. `point` is empty if no one scenario is meant."""
    return point | {
        "subject": subject,
        "check": finding.check,
        "verdict": finding.verdict,
        "compared": finding.compared,
        "max_rel_diff": finding.max_rel_diff,
        "note": finding.note,
    }


def point_of(row: Row, twins: Twins) -> Point:
    """Return the scenario that a row of any table is about."""
    return {name: row[name] for name in twins.config.columns}


def by_name(outputs: Outputs) -> Columns:
    """Return all targets' columns together, under names such as `estimate of slope`."""
    return {
        of_target(key, target): column
        for target, columns in outputs.targets.items()
        for key, column in columns.items()
    }


def of_target(name: str, target: str) -> str:
    return f"{name} of {target}" if target else name
