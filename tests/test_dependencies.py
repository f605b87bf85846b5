"""The lower bounds that twinsim declares are the versions that `make test-lowest` tests."""

import tomllib

from packaging.requirements import Requirement
from packaging.version import Version


def versions(lines, operator):
    """Return the version after `operator` in each requirement, or None, by the package's name."""
    found = {}
    for requirement in map(Requirement, lines):
        given = [Version(s.version) for s in requirement.specifier if s.operator == operator]
        found[requirement.name] = min(given, default=None)
    return found


def test_each_lower_bound_is_pinned(repo):
    declared = tomllib.loads((repo / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (repo / "constraints-lowest.txt").read_text().splitlines()
    pins = [line for line in lines if not line.startswith("#")]
    assert versions(declared, ">=") == versions(pins, "==")
