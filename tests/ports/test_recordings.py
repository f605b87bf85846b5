"""A recording gives the verdicts of a running R, without one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from twinsim.errors import InputError
from twinsim.ports import assert_port, check, explorer
from twinsim.r.session import RSession

CODE = """
    source("helper.R")
    f <- function(d, k) {
      if (k < 0) stop("negative")
      y <- sample(d$y) + rgamma(3, k) + rnorm(3)
      list(spread = spread(y), rest = sum(y - mean(y)), g = d$g, call = match.call())
    }
"""
ARGS = {"d": pd.DataFrame({"y": [1.5, 2, 7], "g": pd.Categorical(["u", "v", None])}), "k": 2}


def port(rng, d, k, ddof=1):
    y = rng.permutation(d["y"]) + rng.gamma(k, size=3) + rng.normal(size=3)
    return {"spread": y.var(ddof=ddof), "rest": (y - y.mean())[::-1].sum(), "g": d["g"]}


@pytest.fixture(scope="module")
def first(new_project, session):
    project = new_project()
    project.write("r/helper.R", "spread <- function(y) var(y)\n")
    check(project.write("r/f.R", CODE), None, "f", ARGS, record=project / "f.json", session=session)
    return project.folder


@pytest.fixture
def recorded(project, first):
    shutil.copytree(first, project.folder, dirs_exist_ok=True)
    return project / "f.json"


@pytest.fixture
def no_r(recorded, monkeypatch):
    monkeypatch.delattr(RSession, "start")


def test_a_recording_serves_any_port_as_r_would(project, session, recorded):
    for python in (port, lambda rng, d, k: port(rng, d, k, 0)):
        live = check(project / "r/f.R", python, "f", ARGS, session=session)
        result = check(recorded, python)
        for key in ("verdict", "calls", "compared", "cause", "excused", "skipped", "unreached"):
            assert getattr(result, key) == getattr(live, key)


def test_verdicts_need_no_r(recorded, no_r):
    def otherwise(rng, d, k):
        y = (
            rng.permutation(d["y"])
            + rng.exponential(size=(3, k)).sum(1)
            + stats.norm.ppf(rng.random(3))
        )
        return {"spread": y.var(ddof=1), "rest": 0, "g": d["g"]}

    assert assert_port(recorded, port, args=ARGS, exact=True).excused
    assert check(recorded, otherwise).verdict == "consistent"
    with pytest.raises(InputError, match="recorded with another `k`"):
        check(recorded, port, args={"k": 3})


def test_many_draws_take_little_room_and_keep_their_values(project, session):
    path, code = (
        project / "f.json",
        "set.seed(1); sum(rexp(2000, 2) * rnorm(2000, 5) * runif(2000)) / rchisq(1, 9)",
    )
    check(r_expr=code, record=path, session=session)
    assert path.stat().st_size < 30 * 6000 * 8 / 10

    def python(rng, df=9):
        terms = rng.exponential(0.5, 2000) * rng.normal(5, 1, 2000) * rng.random(2000)
        return terms.sum() / rng.chisquare(df)

    assert assert_port(path, python, exact=True).max_rel_diff < 1e-13
    assert check(path, lambda rng: python(rng, 9.1)).verdict == "differs"


def test_a_recording_is_the_same_each_time_and_in_any_folder(project, session, recorded, tmp_path):
    moved = project.folder.rename(tmp_path / "elsewhere")
    check(moved / "r/f.R", None, "f", ARGS, record=moved / "again.json", session=session)
    assert (moved / "again.json").read_bytes() == (moved / "f.json").read_bytes()


def test_it_goes_stale_when_any_r_file_changes_but_not_with_its_line_ends(project, recorded, no_r):
    for file in (recorded, project / "r/helper.R"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert_port(recorded, port)
    project.edit("r/helper.R", "var", "sd")
    with pytest.raises(InputError, match=r"stale: r/helper\.R has changed"):
        assert_port(recorded, port)
    (project / "r/helper.R").unlink()
    assert "Whether it is stale is not known" in assert_port(recorded, port).note


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:5000], "not a whole recording"),
        (lambda text: text.replace('"k":2', '"k":3'), "changed after it was recorded"),
        (lambda text: text.replace('recording": 1', 'recording": 2'), "of version 2"),
    ],
)
def test_a_damaged_recording_is_refused(recorded, change, message):
    recorded.write_text(change(recorded.read_text()))
    with pytest.raises(InputError, match=message):
        check(recorded, port)


def test_recording_overwrites_no_other_file(project):
    kept = project.write("data.json", "{}")
    with pytest.raises(InputError, match="is no recording"):
        check(r_expr="1", record=kept)


def test_generated_inputs_are_recorded_too(project, session, monkeypatch):
    monkeypatch.setattr(explorer, "_INPUTS", 60)
    path = project / "sum.json"
    check(r_expr="sum(x)", args={"x": [1.5, 2]}, explore=True, record=path, session=session)
    assert check(path, lambda x: x.sum()).explored["compared"] > 30
    assert json.loads(check(path, lambda x: np.nansum(x)).as_json())["counterexample"] == {
        "x": [None]
    }


def test_a_recording_of_version_1_is_still_read(project):
    """This also runs as a command, with an empty cache from which R could not come."""
    path = Path(__file__).with_name("version_1.json")
    assert_port(
        path,
        lambda rng, n: {
            "top": rng.exponential(size=n) @ rng.normal(size=n),
            "k": rng.permutation(3) + 1,
        },
    )
    said = project.twinsim(
        "check",
        path,
        "--py",
        "{'top': 1, 'k': [1, 2, 3]}",
        status=1,
        env={"TWINSIM_CACHE": "empty"},
    )
    assert "R's side was recorded" in said
    assert not (project / "empty").exists()
