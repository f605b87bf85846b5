"""The public names for checking a port. They live in `twinsim.checks.ports`."""

from twinsim.checks.ports.arguments.data import Formula
from twinsim.checks.ports.checker import check
from twinsim.checks.ports.result import PortCheck
from twinsim.checks.ports.rgenerator import RGenerator
from twinsim.checks.ports.testing import assert_port

__all__ = ["Formula", "PortCheck", "RGenerator", "assert_port", "check"]
