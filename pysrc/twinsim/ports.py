"""The public names for checking a port. They live in `twinsim.checks.ports`."""

from twinsim.checks.ports import Formula, PortCheck, RGenerator, assert_port, check

__all__ = ["Formula", "PortCheck", "RGenerator", "assert_port", "check"]
