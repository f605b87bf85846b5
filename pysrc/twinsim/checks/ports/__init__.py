"""Showing whether a Python port gives the answers of its R original."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twinsim.checks.ports.arguments.data import Formula
    from twinsim.checks.ports.checker import check
    from twinsim.checks.ports.result import PortCheck
    from twinsim.checks.ports.rgenerator import RGenerator
    from twinsim.checks.ports.table import routine_table
    from twinsim.checks.ports.testing import assert_port

__all__ = ["Formula", "PortCheck", "RGenerator", "assert_port", "check", "routine_table"]
_HOMES = {
    "Formula": "arguments.data",
    "PortCheck": "result",
    "RGenerator": "rgenerator",
    "assert_port": "testing",
    "check": "checker",
    "routine_table": "table",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a study with no port to check does not wait for SciPy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
