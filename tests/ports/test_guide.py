"""The examples of docs/porting.md, and the table of docs/look_alikes.md."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

DOCS = Path(__file__).parents[2] / "docs"
GUIDE, TABLE = ((DOCS / x).read_text(encoding="utf-8") for x in ("porting.md", "look_alikes.md"))
DATA = {"x": [2.5, 1, 4, 4, 9, 7.5], "y": [3, 1, 2, 8], "z": [1, None, 4]}


@pytest.mark.parametrize(
    ("code", "look_alike", "port"), re.findall(r"^\| `(.+)` \| `(.+)` \| `(.+)` \|$", TABLE, re.M)
)
def test_defaults_against_r(checked, code, look_alike, port):
    def verdict(python):
        function = eval(f"lambda rng, x, y, z: {python}", {"np": np, "pd": pd, "stats": stats})
        return checked(code, function, DATA, calls=40).verdict

    assert (verdict(look_alike), verdict(port)) == ("differs", "matches")


def test_the_examples_run_as_shown(project):
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", GUIDE, re.S))
    for name, text in files.items():
        project.write(name, text)
    for command, shown in re.findall(r"```console\n\$ twinsim (.*?)\n(.*?)```", GUIDE, re.S):
        said = project.twinsim(*shlex.split(command), status=1)
        assert re.match(re.escape(shown).replace(re.escape("..."), ".*"), said)
    assert "2 of 2 checks pass" in project.twinsim("check", "ports.yaml")
