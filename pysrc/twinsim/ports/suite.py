"""Many checks, shared among the cores, with one table and one exit status."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from twinsim.errors import InputError
from twinsim.ports.checker import run_check
from twinsim.ports.failures import FAILED, as_message
from twinsim.ports.original.shared import shared_session
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.processes import all_cores
from twinsim.processes.pool import forked_map
from twinsim.r.environment import RSpec, ensure


@dataclass(frozen=True)
class Checked:
    """One check's result, or the error that stopped it."""

    name: str
    result: PortCheck | None
    error: str = ""

    @property
    def exit_status(self) -> int:
        return self.result.exit_status if self.result else FAILED


def run_suite(checks: Sequence[tuple[str, Request]]) -> list[Checked]:
    """Each process keeps one R, which has the packages of all the checks."""
    spec = _one_spec([request for _, request in checks if not request.is_recorded])
    if spec:
        ensure(spec)

    def run(check: tuple[str, Request]) -> Checked:
        name, request = check
        try:
            session = shared_session("checks", spec) if spec else None
            result = replace(run_check(request, session), values={})
        except Exception as error:
            label = request.function or request.r_expr or str(request.r)
            return Checked(name or label, None, as_message(error))
        return Checked(name or result.function, result)

    return forked_map(run, checks, all_cores())


def _one_spec(requests: Sequence[Request]) -> RSpec | None:
    if len(pythons := {request.r_python for request in requests}) > 1:
        raise InputError("The checks share one R, so `r_python` must be the same for all.")
    packages = set[str]()
    for request in requests:
        try:
            packages |= set(request.r_spec().packages)
        except InputError:
            continue  # That check reports it.
    return RSpec(tuple(packages), pythons.pop()) if requests else None


def exit_status(outcomes: Sequence[Checked]) -> int:
    """An error comes first, then `differs`, then `inconclusive`."""
    statuses = {outcome.exit_status for outcome in outcomes}
    return next((status for status in (FAILED, 1, 3) if status in statuses), 0)


def as_json(outcomes: Sequence[Checked]) -> str:
    rows = [
        {"name": x.name}
        | (x.result.as_dict() if x.result else {"verdict": "error", "note": x.error})
        for x in outcomes
    ]
    return json.dumps(rows, indent=2)


def as_text(outcomes: Sequence[Checked], wrapped: bool) -> str:
    """Whatever needs more than a row comes first, so that the table stays in view."""
    details = [
        replace(x.result, function=x.name).as_text(wrapped)
        if x.result
        else f"{x.name}: error\n{x.error}"
        for x in outcomes
        if not x.result or x.result.verdict != "matches" or x.result.remarks or x.result.unreached
    ]
    rows = [("check", "verdict", "calls", "values", "largest gap"), *map(_row, outcomes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>>", widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    passed = sum(not outcome.exit_status for outcome in outcomes)
    return "\n\n".join([*details, "\n".join(lines), f"{passed} of {len(outcomes)} checks pass."])


def _row(outcome: Checked) -> tuple[str, str, str, str, str]:
    if not (result := outcome.result):
        return outcome.name, "error", "", "", ""
    gap = result.max_rel_diff
    shown = f"{gap:.0e}" if gap > 0 else "0" * (gap == 0)
    return outcome.name, result.verdict, f"{result.calls:,}", f"{result.compared:,}", shown
