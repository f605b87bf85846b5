"""A port check as one assertion in a test suite."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from twinsim.ports.checker import run_check
from twinsim.ports.explain.notes import NOTHING
from twinsim.ports.original.shared import shared_session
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
    """Check a port as `check` does, and fail unless it passes.

    It passes with `matches` and, unless `exact=True`, with `consistent`. All assertions in a
    process share one R, and a recording needs none.

    Args:
        r_file: The original: an R file, `package::function`, a package's folder or a recording.
        python: The port: a callable, a file or `module:function`.
        function: The function's name, if the files define several.
        args: The arguments for both sides, as for `check`. A recording holds its own.
        missing_ok: Also pass if both sides return only missing values, as on an edge case.
        session: A running R to use in place of the shared one.
        on_call: Called after each pair of calls, to show progress.
        **options: The options of `twinsim check`, such as `exact`, `tolerance` and `only`.

    Returns:
        The `PortCheck` of a port that passes.

    Raises:
        AssertionError: With the evidence, and a command that reproduces the check.

    Example:
        >>> from twinsim import assert_port
        >>> assert_port("stats::sd", lambda x: x.std(ddof=1), args={"x": [1, 2, 4]}).verdict
        'matches'
        >>> assert_port("stats::sd", lambda x: x.std(), args={"x": [1, 2, 4]})
        Traceback (most recent call last):
        AssertionError: sd: differs
        ...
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
