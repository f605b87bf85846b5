"""Showing whether a Python port gives the answers of its R original."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twinsim.ports.arguments.data import Formula
    from twinsim.ports.checker import check
    from twinsim.ports.result import PortCheck
    from twinsim.ports.rgenerator import RGenerator
    from twinsim.ports.testing import assert_port

__all__ = ["Formula", "PortCheck", "RGenerator", "assert_port", "check"]

# Each name is imported on first use, so that the command line starts quickly.
_MODULES = {
    "Formula": "arguments.data",
    "PortCheck": "result",
    "RGenerator": "rgenerator",
    "assert_port": "testing",
    "check": "checker",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'twinsim.ports' has no attribute {name!r}")
    return getattr(import_module(f"twinsim.ports.{_MODULES[name]}"), name)
