"""Simulation studies in Python and R, cross-checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twinsim.study.definition import Study

if TYPE_CHECKING:
    from twinsim.api import run
    from twinsim.external.summary import summarize
    from twinsim.ports import RGenerator, assert_port, check
    from twinsim.results.loading import load

__version__ = "0.3.0"
__all__ = ["RGenerator", "Study", "assert_port", "check", "load", "run", "summarize"]

# Loaded on first use, so that the Snakefile, `--help` and the estimators start quickly.
_HOMES = {
    "run": "api",
    "summarize": "external.summary",
    "check": "ports",
    "assert_port": "ports",
    "load": "results.loading",
    "RGenerator": "ports",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twinsim' has no attribute {name!r}")
    return getattr(import_module(f"twinsim.{_HOMES[name]}"), name)
