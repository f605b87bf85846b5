"""A port check as one assertion in a test suite."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from twinsim.ports.checker import run_check
from twinsim.ports.explain.notes import NOTHING
from twinsim.ports.record.shared import shared_session
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.r.session import RSession


def assert_port(
    r_file: Path | str | None = None,
    python: Path | str | Callable[..., Any] | None = None,
    function: str | None = None,
    args: Mapping[str, Any] | None = None,
    *,
    missing_ok: bool = False,
    session: RSession | None = None,
    on_call: Callable[[], object] | None = None,
    **options: Any,
) -> PortCheck:
    """Fail unless the verdict is `matches`, or, if not `exact`, `consistent`.

    With `missing_ok`, it also passes if both return only missing values, as they may on an edge
    case. All calls share one R, and a recording needs none. The options are those of `check`.
    """
    __tracebackhide__ = True
    request = Request.from_python(r_file, python, function, args, options)
    if not (session or request.is_recorded):
        session = shared_session("checks", request.r_spec())
    result = run_check(request, session, on_call)
    is_missing = missing_ok and result.note.startswith(NOTHING)
    if (result.exit_status and not is_missing) or not request.has_port:
        raise AssertionError(result.as_text())
    return result
