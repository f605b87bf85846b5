"""Methods' outputs over a range of replicates, and how such ranges are cut and joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinsim.config import StudyConfig
from twinsim.engine.functions.base import Calls
from twinsim.engine.functions.batch import Problems
from twinsim.engine.functions.returns import Malformed, Truths, interpret
from twinsim.measures import OUTPUTS, Columns, scores

_LONGEST_KEPT_VECTOR = 100


@dataclass
class Outputs:
    """One method's results for consecutive replicates."""

    span: range
    targets: dict[str, Columns]
    problems: Problems

    def cut(self, start: int, stop: int) -> "Outputs":
        span = range(max(start, self.span.start), min(stop, self.span.stop))
        if span == self.span:
            return self
        rows = slice(span.start - self.span.start, span.stop - self.span.start)
        targets = {
            target: {key: c[rows] if c.ndim else c for key, c in columns.items()}
            for target, columns in self.targets.items()
        }
        return Outputs(span, targets, self.problems.within(start, stop))

    def undefined(self, target: str) -> np.ndarray:
        """Which replicates gave no result for a target, though they did not fail."""
        columns = {k: c for k, c in self.targets.get(target, {}).items() if k != "truth"}
        main = [key for key in ("estimate", "squared_error", "p_value", "lower") if key in columns]
        undefined = np.ones(len(self.span), bool)
        for key in main[:1] or columns:
            undefined &= np.isnan(columns[key])
        undefined[[replicate - self.span.start for replicate in self.problems.failed]] = False
        return undefined

    def reduced(self, config: StudyConfig, kept: bool, whole_block: bool) -> "Outputs":
        """Replace each vector target by its scores, keeping short estimates if they are wanted."""
        targets = dict(self.targets)
        for target, columns in self.targets.items():
            if any(column.ndim == 2 for column in columns.values()):
                if not whole_block:  # by rows, a sum is the same however many rows there are
                    columns = {k: np.ascontiguousarray(c) for k, c in columns.items()}
                own = {k: c for k, c in columns.items() if k not in OUTPUTS and k != "truth"}
                targets[target] = scores(columns, config.alpha) | own
                estimate = columns.get("estimate")
                if kept and estimate is not None and estimate.shape[1] <= _LONGEST_KEPT_VECTOR:
                    targets[target]["components"] = estimate
        return Outputs(self.span, targets, self.problems)


def rows_of(truths: Truths, rows: slice) -> Truths:
    return {target: truth[rows] if truth.ndim else truth for target, truth in truths.items()}


def read_outputs(calls: Calls, span: range, numbers: range | np.ndarray, truths: Truths) -> Outputs:
    """What calls on the replicates `numbers` returned. A result that makes no sense has failed."""
    parts: list[tuple[slice, dict[str, Columns]]] = []
    at = 0
    for count, tree in calls.parts:
        rows, at = slice(at, at + count), at + count
        try:
            if isinstance(tree, Malformed):
                raise tree
            parts.append((rows, interpret(tree, rows_of(truths, rows))))
        except Malformed as fault:
            calls.traceback = calls.traceback or f"It returned {fault}."
            for i in range(rows.start, rows.stop):
                calls.problems.failed.setdefault(i, f"returned {fault}")
    if len(parts) == len(calls.parts) == 1 and len(numbers) == len(span):
        targets = parts[0][1]
    else:
        places = np.asarray(numbers) - span.start
        targets = assemble(span, [(places[rows], part) for rows, part in parts])
    return Outputs(span, targets, calls.problems.renumbered(numbers))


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
    return targets


@dataclass
class Piece:
    """Every method's results for the same consecutive replicates."""

    span: range
    methods: dict[str, Outputs]

    def cut(self, start: int, stop: int) -> "Piece":
        span = range(max(start, self.span.start), min(stop, self.span.stop))
        return Piece(span, {label: out.cut(start, stop) for label, out in self.methods.items()})


def join(pieces: Sequence[Piece]) -> Piece:
    """One piece from consecutive ones."""
    if len(pieces) == 1:
        return pieces[0]
    start = pieces[0].span.start
    span = range(start, pieces[-1].span.stop)
    rows = [slice(piece.span.start - start, piece.span.stop - start) for piece in pieces]
    methods = {}
    for label in pieces[0].methods:
        parts = [piece.methods[label] for piece in pieces]
        problems = Problems()
        for part in parts:
            problems.update(part.problems)
        targets = assemble(span, [(at, part.targets) for at, part in zip(rows, parts, strict=True)])
        methods[label] = Outputs(span, targets, problems)
    return Piece(span, methods)
