"""`twinsim check`: compare an R function with its Python port."""

from twinsim.cli.check.command import check
from twinsim.cli.check.parsing import CheckCommand

__all__ = ["CheckCommand", "check"]
