"""Methods' outputs over a range of replicates, and how such ranges are cut and joined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from twinsim.config import StudyConfig
from twinsim.engine.functions.base import Calls
from twinsim.engine.functions.batch import Problems
from twinsim.engine.functions.returns import (
    Layout,
    Malformed,
    Truths,
    by_component,
    interpret,
    layout_of,
    merged,
)
from twinsim.measures import DECISIONS, LONGEST_KEPT_VECTOR, OUTPUTS, Columns, scores
from twinsim.names import total_of_share

_ROUNDING = 1e-12  # by this much a p value may leave its range, or two bounds cross
# The first of these that a method gives decides whether a replicate has a result.
_MAIN = ("estimate", "squared_error", *DECISIONS, *DECISIONS.values(), "p_value", "lower")
_REPEATABLE = ("estimate", "se", "lower", "upper", "p_value", "reject", "covered")


@dataclass
class Outputs:
    """One method's results for consecutive replicates."""

    span: range
    targets: dict[str, Columns]
    problems: Problems
    layout: Layout = field(default_factory=dict)
    # Empty, or each replicate's whole result as R serialized it, for a script's own `Summarise`.
    returned: list[bytes | None] = field(default_factory=list)

    def cut(self, start: int, stop: int) -> "Outputs":
        """Return the outputs of those replicates from `start` up to `stop` that are here."""
        span = range(max(start, self.span.start), min(stop, self.span.stop))
        if span == self.span:
            return self
        rows = slice(span.start - self.span.start, span.stop - self.span.start)
        targets = {target: rows_of(columns, rows) for target, columns in self.targets.items()}
        problems = self.problems.within(start, stop)
        return Outputs(span, targets, problems, self.layout, self.returned[rows])

    def without(self, key: str) -> "Outputs":
        """Return a copy that lacks one column."""
        targets = {target: dict(columns) for target, columns in self.targets.items()}
        for columns in targets.values():
            columns.pop(key, None)
        return replace(self, targets=targets)

    def standard_columns(self) -> dict[str, list[np.ndarray]]:
        """Return each target's outputs without the method's own numbers, which may be timings."""
        return {
            target: [columns[name] for name in _REPEATABLE if name in columns]
            for target, columns in self.targets.items()
        }

    def undefined(self, target: str) -> np.ndarray:
        """Mark the replicates that gave no result for a target, though they did not fail."""
        columns = {k: c for k, c in self.targets.get(target, {}).items() if k != "truth"}
        main = [key for key in _MAIN if key in columns]
        undefined = np.ones(len(self.span), bool)
        for key in main[:1] or columns:  # With none of those, any number is a result.
            undefined &= np.isnan(columns[key])
        undefined[[replicate - self.span.start for replicate in self.problems.failed]] = False
        return undefined

    def reduced(self, config: StudyConfig, kept: bool, whole_block: bool) -> "Outputs":
        """Return the outputs as measures take them.

        A replicate with an impossible output has failed. Each vector target is replaced by its
        scores, and short estimates are kept if they are wanted.
        """
        targets = self.possible()
        for target, columns in targets.items():
            if any(column.ndim == 2 for column in columns.values()):
                if not whole_block:  # by rows, a sum is the same however many rows there are
                    columns = {k: np.ascontiguousarray(c) for k, c in columns.items()}
                own = {k: c for k, c in columns.items() if k not in OUTPUTS and k != "truth"}
                targets[target] = scores(columns, config.alpha, config.tested_value) | own
                estimate = columns.get("estimate")
                longest = np.inf if config.wants_squared_bias else LONGEST_KEPT_VECTOR
                if kept and estimate is not None and estimate.shape[1] <= longest:
                    targets[target]["components"] = estimate
        return replace(self, targets=targets)

    def possible(self) -> dict[str, Columns]:
        """Count impossible outputs as failures, and return the targets without those replicates."""
        targets = {target: dict(columns) for target, columns in self.targets.items()}
        lost: list[int] = []
        for target, columns in targets.items():
            for reason, wrong in _impossible(columns):
                if not wrong.any():
                    continue
                rows = np.unique(wrong.nonzero()[0]).tolist()
                message = f"returned {reason} for {target}" if target else f"returned {reason}"
                for row in rows:
                    self.problems.failed.setdefault(self.span[row], message)
                lost += rows
        if not lost:
            return targets
        for columns in targets.values():
            for key in columns.keys() - {"truth"}:
                columns[key] = columns[key].copy("K")
                columns[key][lost] = np.nan
        return targets


def _impossible(columns: Columns) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each rule that outputs may break, and where they do. Mend what rounding explains."""
    if "se" in columns:
        yield "a negative se", columns["se"] < 0
        if "df" in columns:
            yield "a df of 0 or less", (columns["df"] <= 0) & ~np.isnan(columns["se"])
    if (p := columns.get("p_value")) is not None and ((p < 0) | (p > 1)).any():
        yield "a p_value outside 0 to 1", (p < -_ROUNDING) | (p > 1 + _ROUNDING)
        columns["p_value"] = p.clip(0, 1)
    for name in DECISIONS:
        if (stated := columns.get(name)) is not None:
            is_valid = (stated == 0) | (stated == 1) | np.isnan(stated)
            yield f"a `{name}` that is neither true nor false (1 or 0)", ~is_valid
    if "lower" in columns and (crossed := columns["lower"] > columns["upper"]).any():
        lower, upper = columns["lower"], columns["upper"]
        yield "a lower bound above the upper", crossed & ~np.isclose(lower, upper, _ROUNDING, 0)
        columns["lower"] = np.where(crossed, upper, lower)
        columns["upper"] = np.where(crossed, lower, upper)


def rows_of(columns: Columns, rows: slice | np.ndarray) -> Columns:
    """Return some rows of each column. A column with no axis is one number for all rows."""
    return {key: column[rows] if column.ndim else column for key, column in columns.items()}


def read_outputs(
    calls: Calls, span: range, numbers: range | np.ndarray, truths: Truths, per_component: bool
) -> Outputs:
    """Read what calls on the replicates `numbers` returned. A senseless result has failed."""
    parts: list[tuple[slice, dict[str, Columns]]] = []
    rows = slice(0, 0)
    layout: Layout = {target: {} for target in [*truths, ""]}
    for count, tree in calls.parts:
        rows = slice(rows.stop, rows.stop + count)
        try:
            if isinstance(tree, Malformed):
                raise tree
            layout = merged(layout, layout_of(tree))
            targets = interpret(tree, rows_of(truths, rows))
            parts.append((rows, by_component(targets) if per_component else targets))
        except Malformed as fault:
            calls.traceback = calls.traceback or f"It returned {fault}."
            for i in range(rows.start, rows.stop):
                calls.problems.failed.setdefault(i, f"returned {fault}")
    if len(parts) == len(calls.parts) == 1 and len(numbers) == len(span):
        targets = parts[0][1]
    else:
        places = np.asarray(numbers) - span.start
        targets = assemble(span, [(places[rows], part) for rows, part in parts])
    whole = dict(zip(numbers, calls.returned, strict=False))
    returned = [whole.get(number) for number in span] if whole else []
    return Outputs(span, targets, calls.problems.renumbered(numbers), layout, returned)


def assemble(
    span: range, parts: Sequence[tuple[slice | np.ndarray, dict[str, Columns]]]
) -> dict[str, Columns]:
    """Place parts at their rows of a span. Whatever no part gives is NaN."""
    targets: dict[str, Columns] = {}
    for rows, part in parts:
        for target, columns in part.items():
            whole = targets.setdefault(target, {})
            for key, column in columns.items():
                if column.ndim == 0:
                    whole[key] = column
                    continue
                if key not in whole:
                    whole[key] = np.full((len(span), *column.shape[1:]), np.nan)
                whole[key][rows] = column
    for columns in targets.values():
        _fill_shares(columns)
    return targets


def _fill_shares(columns: Columns) -> None:
    """Give one value of a text outcome a 0 in the replicates that have another."""
    for name, column in columns.items():
        if total := total_of_share(name, columns):
            column[np.isnan(column) & (columns[total] == 1)] = 0


def join(parts: Sequence[Outputs]) -> Outputs:
    """Join the outputs of consecutive spans."""
    if len(parts) == 1:
        return parts[0]
    span = range(parts[0].span.start, parts[-1].span.stop)
    problems = Problems()
    for part in parts:
        problems.update(part.problems)
    rows = [slice(part.span.start - span.start, part.span.stop - span.start) for part in parts]
    targets = assemble(span, [(at, part.targets) for at, part in zip(rows, parts, strict=True)])
    layout = reduce(merged, (part.layout for part in parts))
    returned: list[bytes | None] = []
    if any(part.returned for part in parts):
        for part in parts:
            returned += part.returned or [None] * len(part.span)
    return Outputs(span, targets, problems, layout, returned)
