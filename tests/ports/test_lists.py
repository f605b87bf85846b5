"""Many checks from one file, and their recordings."""

import json

LIST = """
checks:
  - {r: a.R, python: a.py, function: total, args: {x: [1.5, 2, 4]}, explore: true}
  - {name: spread, r_expr: "var(rnorm(n))", py_expr: "rng.normal(size=n).var(ddof=1)", args: {n: 5}}
"""


def test_a_list_is_recorded_whole_and_then_needs_no_r(project, tmp_path):
    project.write("a.R", "total <- function(x) if (length(x) > 50) 0 else sum(x)\n")
    project.write("a.py", "def total(x): return 0 if len(x) > 50 else x.sum()\n")
    project.write("ports.yaml", LIST)
    assert "2 of 2 checks pass" in project.twinsim("check", "ports.yaml", "--record", "recorded")
    project.edit("a.py", "> 50", ">= 50")
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    said = project.twinsim("check", "recorded/ports.yaml", "--json", status=1, env=env)
    assert {x["name"]: x["verdict"] for x in json.loads(said)} == {
        "total": "differs",
        "spread": "matches",
    }
    assert not list(tmp_path.glob("cache/twinsim/envs/*"))


def test_recording_a_list_does_not_replace_it(project):
    project.write("ports.yaml", LIST)
    assert "would replace" in project.twinsim("check", "ports.yaml", "--record", ".", status=2)
    assert (project / "ports.yaml").read_text() == LIST
