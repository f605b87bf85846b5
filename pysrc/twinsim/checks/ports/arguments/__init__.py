"""The arguments of a routine: as typed, as held, and as each language gets them."""

from twinsim.checks.ports.arguments.text import parse_arguments

__all__ = ["parse_arguments"]
