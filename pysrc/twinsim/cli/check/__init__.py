"""`twinsim check`: compare an R function with its Python port."""

from twinsim.cli.check.command import check
from twinsim.cli.check.spreading import CheckCommand

__all__ = ["CheckCommand", "check"]
