"""A recording gives the verdicts of a running R, without one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from twinsim.errors import InputError
from twinsim.ports import assert_port, check
from twinsim.ports.explore import domain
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


def test_a_new_comment_leaves_it_fresh_and_moves_its_branches(project, recorded, no_r):
    [before] = assert_port(recorded, port).unreached
    project.edit("r/f.R", "f <- function(d, k) {", "#' It's new.\n\nf<-function(d,k) {  # this too")
    project.edit("r/helper.R", "var(y)", 'var(y) # "unbiased')
    [after] = assert_port(recorded, port).unreached
    assert (after.text, after.line) == (before.text, before.line + 2)
    project.edit("r/f.R", '"negative"', '"negative # or so"')
    with pytest.raises(InputError, match="stale"):
        assert_port(recorded, port)


def reformat(path, sort_keys=False):
    """As `jq .` does: indented, and with 2.0 written as 2."""
    whole = lambda text: int(float(text)) if float(text).is_integer() else float(text)  # noqa: E731
    content = json.loads(path.read_text(encoding="utf-8"), parse_float=whole)
    path.write_text(json.dumps(content, indent=2, sort_keys=sort_keys), encoding="utf-8")


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_reformatted_recording_serves_as_before(project, session, recorded, sort_keys):
    before = check(recorded, port)
    reformat(recorded, sort_keys)
    assert check(recorded, port) == before
    args = {"d": pd.DataFrame({"z": [1.0], "a": [2.0]}), "k": 2.0, "n": 2, "big": 1e22}
    check(r_expr="d[[1]] * k * n * big", args=args, record=recorded, session=session)
    reformat(recorded, sort_keys)

    def with_the_same_types(d, k, n, big):
        assert (type(k), type(n), type(big)) == (float, int, float)
        return d.iloc[:, 0] * k * n * big

    assert_port(recorded, with_the_same_types)


@pytest.mark.parametrize("is_reformatted", [False, True])
def test_a_recording_that_the_release_wrote_still_serves(project, no_r, is_reformatted):
    shutil.copytree(Path(__file__).with_name("released"), project / "old")
    path = project / "old/scaled.json"
    if is_reformatted:
        reformat(path)

    def scaled(rng, d, k, ddof=1):
        assert type(k) is float
        y = rng.permutation(d["y"]) * k + rng.normal(1, size=3) + rng.binomial(4, 0.5, 3)
        return {"spread": y.var(ddof=ddof), "n": len(y), "first": d.columns[0]}

    assert assert_port(path, scaled, exact=True).calls == 30
    assert check(path, lambda rng, d, k: scaled(rng, d, k, 0)).verdict == "differs"
    project.edit("old/scaled.R", "var", "sd")
    with pytest.raises(InputError, match="stale"):
        check(path, scaled)
    project.edit("old/scaled.json", "33.7687", "33.7688")
    with pytest.raises(InputError, match="changed after it was recorded"):
        check(path, scaled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:5000], "not a whole recording"),
        (lambda text: text.replace('["k",2]', '["k",3]'), "changed after it was recorded"),
        (lambda text: text.replace('recording": 2', 'recording": 3'), "of version 3"),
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
    monkeypatch.setattr(domain, "_INPUTS", 60)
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
