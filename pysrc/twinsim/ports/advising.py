"""Finding the options that a verdict needs, and trying them before they are recommended."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from twinsim.errors import TwinsimError
from twinsim.ports.explain.causes import is_slip
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck

_MOST_STEPS = 8


def with_options(request: Request, options: Mapping[str, Any]) -> Request:
    """Return the request with more options. Names and renamings join those that it has."""
    merged = {}
    for name, value in options.items():
        before = getattr(request, name)
        if isinstance(value, Mapping):
            value = {**before, **value}
        elif isinstance(value, tuple):
            value = tuple(dict.fromkeys([*before, *value]))
        merged[name] = value
    return replace(request, **merged)


def needed_options(
    request: Request, result: PortCheck, judge: Callable[[Request], PortCheck]
) -> tuple[Request, PortCheck] | None:
    """Add what each `differs` calls for, until the port passes or nothing more is called for.

    Returns the last request with its result, or None if no option is called for.
    """
    found, has_slip = None, is_slip(result.cause)
    for _ in range(_MOST_STEPS):
        changed = with_options(request, result.needs)
        would_hide_slip = has_slip and "tolerance" in result.needs
        if result.verdict != "differs" or changed == request or would_hide_slip:
            break
        try:
            request, result = changed, judge(changed)
        except TwinsimError:
            break
        found = request, result
    return found
