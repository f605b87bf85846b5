"""The public names for checking a port. They live in `twinsim.checks.ports`."""

from twinsim.checks.ports import PortCheck, assert_port, check

__all__ = ["PortCheck", "assert_port", "check"]
