"""A port check as one assertion in a test suite."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from twinsim.checks.ports.checker import check
from twinsim.checks.ports.result import PortCheck
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

_shared_session = cache(RSession)  # Its worker ends with the interpreter.


def assert_port(
    r_file: Path | str,
    python: Path | str | Callable[..., Any],
    function: str | None = None,
    args: Mapping[str, Any] | None = None,
    *,
    exact: bool = False,
    r_packages: Iterable[str] = (),
    r_python: str | None = None,
    **options: Any,
) -> PortCheck:
    """Fail unless the verdict is `matches`, or, if not `exact`, `consistent`.

    All calls share one R. Other options are those of `check`.
    """
    __tracebackhide__ = True
    options.setdefault("session", _shared_session(RSpec(tuple(r_packages), r_python)))
    result = check(r_file, python, function, args, **options)
    if result.verdict != "matches" and (exact or result.verdict != "consistent"):
        raise AssertionError(result.as_text())
    return result
