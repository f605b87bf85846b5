"""The outcomes of a list's checks as one text, one JSON list and one exit status."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from twinsim.ports.explain.notes import BOTH_REFUSE, GENERATED
from twinsim.ports.explain.remarks import is_on_noise
from twinsim.ports.failures import FAILED
from twinsim.ports.lists.coverage import Coverage
from twinsim.ports.lists.exports import PackageIndex, reasons_in_words
from twinsim.ports.lists.listing import CheckList
from twinsim.ports.lists.suite import Checked
from twinsim.ports.lists.tables import as_table
from twinsim.ports.original.interface import Branch
from twinsim.ports.record.recorder import RECORDED_IN
from twinsim.ports.record.recording import WAS_RECORDED
from twinsim.ports.result import branches_as_json, shortened

_MOST_BRANCHES = 3  # in a row of the table
_INCONCLUSIVE = 3


class _Row(NamedTuple):
    """An export, or a further check of the list. One with no outcome has no call, or no check."""

    name: str
    verdict: str
    outcome: Checked | None
    recorded_calls: int
    unreached: tuple[Branch, ...]
    reasons: list[str]


class Report:
    def __init__(self, listing: CheckList, outcomes: list[Checked]) -> None:
        self._listing, self._outcomes, self._index = listing, outcomes, listing.index
        self._results = [outcome.result for outcome in outcomes if outcome.result]
        self._coverage = Coverage.of(self._results, self._index)
        self._has_coverage = bool(self._index or listing.min_coverage) and not listing.is_partial

    @property
    def exit_status(self) -> int:
        """An error comes first, then a failure, then `inconclusive` or no comparison at all."""
        statuses = {outcome.exit_status for outcome in self._outcomes}
        if self._has_coverage and self._coverage.falls_short(self._listing.min_coverage):
            statuses.add(1)
        if not self._results:
            statuses.add(_INCONCLUSIVE)
        return next((status for status in (FAILED, 1, _INCONCLUSIVE) if status in statuses), 0)

    def as_json(self) -> str:
        if self._index:
            rows = [_row_as_json(row) for row in self._rows(self._index)]
        else:
            rows = [_outcome_as_json(outcome) for outcome in self._outcomes]
        together = {"coverage": self._coverage.share} if self._has_coverage else {}
        return json.dumps([row | together for row in rows], indent=2)

    def as_text(self, wrapped: bool) -> str:
        """Whatever needs more than a row comes first, so that the table stays in view."""
        parts = [*self._details(wrapped), "\n".join(self._common_remarks())]
        parts.append(self._export_table(self._index) if self._index else self._check_table())
        return "\n\n".join(filter(None, [*parts, "\n".join(self._closing())]))

    def _details(self, wrapped: bool) -> Iterator[str]:
        for outcome in self._outcomes:
            if result := outcome.result:
                # The table has the branches of a harvested package.
                result = shortened(result, self._is_common, branches=bool(outcome.export))
                is_plain = result.verdict in ("matches", "not checked") and not result.unreached
                if not is_plain or (result.remarks and not outcome.export):
                    yield replace(result, function=outcome.name).as_text(wrapped)
            elif not outcome.lacks_port:
                yield f"{outcome.name}: error\n{outcome.error}"

    @staticmethod
    def _is_common(remark: str) -> bool:
        return remark.startswith((WAS_RECORDED, RECORDED_IN))

    def _common_remarks(self) -> Iterator[str]:
        """Yield once each remark that many checks share, with the exports that it concerns."""
        concerned, of_all = defaultdict[str, list[str]](list), dict[str, None]()
        for outcome in self._outcomes:
            for remark in outcome.result.remarks if outcome.result else ():
                is_routine = remark.startswith((GENERATED, BOTH_REFUSE)) or is_on_noise(remark)
                if remark.startswith(WAS_RECORDED):
                    of_all[remark] = None
                elif outcome.export and outcome.verdict == "matches" and not is_routine:
                    concerned[remark].append(outcome.name)
        yield from (f"{', '.join(names)}: {remark}" for remark, names in concerned.items())
        yield from of_all

    def _check_table(self) -> str:
        rows = [("check", "verdict", "calls", "values", "largest gap")]
        for outcome in self._outcomes:
            counts = "", "", ""
            if result := outcome.result:
                gap = result.max_rel_diff
                shown = f"{gap:.0e}" if gap > 0 else "0" * (gap == 0)
                counts = f"{result.calls:,}", f"{result.compared:,}", shown
            rows.append((outcome.name, outcome.verdict, *counts))
        return as_table(rows, "<<>>>")

    def _rows(self, index: PackageIndex) -> list[_Row]:
        compared = {outcome.export for outcome in self._outcomes if outcome.result}
        unreached = self._coverage.unreached_in(index, index.exports.keys() - compared)
        rows = []
        for name, export in index.exports.items():
            outcomes = [outcome for outcome in self._outcomes if outcome.export == name]
            reasons = reasons_in_words(export.left_out)
            rows += [
                _Row(x.name, x.verdict, x, export.calls, unreached[name], reasons) for x in outcomes
            ]
            if not (outcomes or self._listing.is_partial):
                verdict = "not listed" if export.recording else "no call"
                rows.append(_Row(name, verdict, None, export.calls, unreached[name], reasons))
        further = [outcome for outcome in self._outcomes if not outcome.export]
        return rows + [_Row(x.name, x.verdict, x, 1, (), []) for x in further]

    def _export_table(self, index: PackageIndex) -> str:
        table = [("export", "verdict", "calls", "generated", "branches of R that no call reached")]
        shown = set[Branch]()
        for row in self._rows(index):
            # A helper's branch is shown once, and an export's own in its own row.
            branches = [
                branch
                for branch in row.unreached
                if branch.file == row.name
                or self._listing.is_partial
                or not (branch.file in index.exports or branch in shown)
            ]
            shown.update(branches)
            lines = [x.text if x.file == row.name else f"{x.place}: {x.text}" for x in branches]
            if len(lines) > _MOST_BRANCHES + 1 and not self._listing.is_partial:
                lines[_MOST_BRANCHES:] = [f"and {len(lines) - _MOST_BRANCHES} more"]
            if row.verdict == "no call":
                lines = [f"all; {row.reasons[0]}" if row.reasons else "all"]
            result = row.outcome.result if row.outcome else None
            generated = f"{result.explored['compared']:,}" if result and result.explored else ""
            table.append(
                (row.name, row.verdict, f"{row.recorded_calls:,}", generated, "\n".join(lines))
            )
        has_generated = any(result.explored for result in self._results)
        return as_table(table, "<<>><", hidden=() if has_generated else (3,))

    def _closing(self) -> Iterator[str]:
        checks = [outcome for outcome in self._outcomes if not outcome.lacks_port]
        compared = [outcome for outcome in checks if outcome.verdict != "not checked"]
        if compared:
            yield f"{sum(not x.exit_status for x in compared)} of {len(compared)} checks pass."
        elif unported := [outcome for outcome in self._outcomes if outcome.lacks_port]:
            yield f"Nothing was compared: {unported[0].error}".strip()
        if self._index:
            counts = Counter(row.verdict for row in self._rows(self._index))
            labels = {
                "no port": "with no port",
                "no call": "with no call",
                "not listed": "not listed",
            }
            if open_work := [f"{counts[x]} {label}" for x, label in labels.items() if counts[x]]:
                yield f"Exports that were not checked: {', '.join(open_work)}."
        if self._has_coverage:
            yield self._coverage.in_words(self._listing.min_coverage)


def _outcome_as_json(outcome: Checked) -> dict[str, Any]:
    found = {"verdict": outcome.verdict, "note": outcome.error}
    return {"name": outcome.name} | (outcome.result.as_dict() if outcome.result else found)


def _row_as_json(row: _Row) -> dict[str, Any]:
    found: dict[str, Any] = {"name": row.name, "verdict": row.verdict, "note": ""}
    found |= _outcome_as_json(row.outcome) if row.outcome else {}
    if row.outcome and not row.outcome.export:
        return found
    unreached = branches_as_json(row.unreached)
    return found | {
        "harvested": row.recorded_calls,
        "unreached": unreached,
        "left_out": row.reasons,
    }
