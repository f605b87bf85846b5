"""The files of rsrc/bridge share one environment, so a second use of a name replaces the first."""

import re
from collections import Counter


def test_no_name_is_defined_twice(repo):
    code = "\n".join(file.read_text() for file in (repo / "rsrc/bridge").glob("*.R"))
    counts = Counter(re.findall(r"(?m)^([\w.]+) <- ", code))
    assert "serve" in counts
    assert not [name for name, count in counts.items() if count > 1]
