"""A study's folder comes back as the results that the API gives."""

import csv
import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import twinsim
from twinsim.errors import InputError
from twinsim.figures.standard import plots
from twinsim.results.encoding import as_json, from_json
from twinsim.results.read import read_cells
from twinsim.results.saving import save_study
from twinsim.results.write import write_csv
from twinsim.workflow.verify import verify

FORMAT_1 = Path(__file__).with_name("format_1")  # `built` is its results/, from twinsim 0.1.0
FORMAT_2 = Path(__file__).with_name("format_2")  # from before `reject` and `covered` were outputs
TABLES = ("summary", "replicates", "messages", "crosscheck", "scenarios", "routines")
PYTHON = r"""
study.title = "<b>Odd</b> labels"

@study.setup
def setup(cap):
    return {"weights": np.array([[cap, np.nan], [0, np.inf]]), "half": np.float32(0.1)}

@study.data
def draw(rng): return rng.normal(size=3)

@study.estimand
def truth(): return {"-a": 0.0, "NA": 0.0}

@study.method
def mean(data):
    if data[0] > 1:
        raise ValueError('=1, "or"\nnot')
    return {"-a": {"estimate": data.mean(), "se": 1.0}, "NA": {"estimate": data[0], "se": 1.0}}

@study.method
def scaled(data, lower): return {"-a": data[0] * lower, "NA": np.nan}

def twice(x): return {"y": np.array([2.0 * len(str(x))])}

"""
CONFIG = """
studies:
  odd:
    python: odd.py
    r: odd.R
    grid: {version: ["1.10", "NA", "-x", "'-x"], cap: [1, .inf], size: [3, all], paired: true}
    exclude: [{cap: 1, size: 3}, {cap: .inf, size: all}]
    params: {shape: {a: [1, 2]}}
    methods: {scaled: {vary: {lower: [2]}}}
    routines: [{function: twice, args: {x: 1}}, {function: twice, args: {x: ab}}]
    alpha: 0.1
    null_value: 1
    reps: 8
"""


@pytest.fixture(scope="module")
def built(new_project):
    project = new_project()
    project.study("odd.py", PYTHON)
    project.write("odd.R", "twice <- function(x) list(y = 2 * nchar(x))\n")
    project.write("config.yaml", CONFIG)
    project.twinsim("run", "--cores", 1, "results/odd/crosscheck.csv")
    return project


@pytest.fixture
def alone(built, tmp_path):
    return Path(shutil.copytree(built / "results/odd", tmp_path / "a copy"))


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(FORMAT_1 / "built", tmp_path / "results"))


def from_api(folder, name):
    config = YAML(typ="safe").load(folder / "config.yaml")["studies"][name]
    return twinsim.run(config.pop("python"), cores=1, **config)


def test_a_folder_alone_against_the_api(built, alone, monkeypatch):
    monkeypatch.chdir(built.folder)
    loaded, ran = twinsim.load(alone), from_api(built, "odd")
    shutil.rmtree(alone)
    assert loaded.about == ran.about
    # pandas cannot compare cells that hold arrays.
    assert repr(loaded.scenarios.to_dict()) == repr(ran.scenarios.to_dict())
    assert loaded.scenarios.dtypes.equals(ran.scenarios.dtypes)
    for name in sorted({*TABLES} - {"scenarios"}):
        assert len(getattr(loaded, name)), name
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(ran, name), check_exact=True)
    assert list(loaded.summary["version"].unique()) == ["1.10", "NA", "-x", "'-x"]
    assert plots(loaded).keys() == plots(ran).keys() != set()


def test_own_numbers_named_reject_and_covered_in_format_2_stay_own_numbers():
    results = twinsim.load(FORMAT_2 / "built/tiny")
    assert all(getattr(results, name) is not None for name in TABLES)
    assert set(results.replicates["reject"]) == {0.3}
    values = results.summary.query("delta == 0").set_index("measure")["value"]
    assert (values["reject"], values["covered"]) == (0.3, 0)
    intervals = plots(results)["zip"].data.query("scenario == 0")
    assert (intervals["outcome"] == "covers the truth").mean() == values["coverage"] > 0


def test_format_1_against_the_api_and_its_own_files(old, monkeypatch):
    monkeypatch.chdir(FORMAT_1)
    loaded, ran = twinsim.load(old / "tiny"), from_api(FORMAT_1, "tiny")
    assert loaded.about.aim == "Which is closer to μ?"
    assert vars(loaded.about) == vars(ran.about) | {"aim": loaded.about.aim}
    for name in TABLES:
        assert (
            getattr(loaded, name).dtypes.astype(str).to_dict()
            == getattr(ran, name).dtypes.astype(str).to_dict()
        )
    pd.testing.assert_frame_equal(loaded.scenarios, ran.scenarios)
    stored = pd.read_csv(old / "tiny/summary.csv", float_precision="round_trip")
    pd.testing.assert_series_equal(loaded.summary["value"], stored["value"], check_exact=True)
    assert len(loaded.replicates) == 6 * 2 * 4
    assert "performance" in plots(loaded)


@pytest.mark.parametrize("manifest", ["missing", "of an earlier run"])
def test_format_1_without_its_manifest(old, manifest):
    whole, path = twinsim.load(old), old / "manifest.json"
    if manifest == "missing":
        path.unlink()
    else:
        earlier = json.loads(path.read_text())
        earlier["results"]["tiny/summary.csv"] = "0"
        earlier["config"]["studies"]["tiny"]["alpha"] = 0.5
        path.write_text(json.dumps(earlier))
    with pytest.warns(UserWarning, match="taken to be 0.05"):
        loaded = twinsim.load(old / "tiny")
    assert (loaded.about.grid, loaded.about.tuning) == (whole.about.grid, ["cut"])
    assert loaded.about.alpha == 0.05
    for name in ("summary", "messages", "crosscheck", "replicates"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(whole, name))


def test_verify_says_why_format_1_is_not_rebuilt(old):
    same, lines = verify(old, None, None)
    assert not same
    assert re.search(r"All 8 .* match", lines[0])
    assert "other replicates" in lines[1]
    (old / "tiny/messages.csv").write_text("")
    assert re.search(r"tiny/messages\.csv.* edited", verify(old, None, None)[1][0])


def test_verdicts_on_earlier_results_are_not_given(alone):
    earlier = twinsim.load(alone)
    with (alone / "summary.csv").open("w") as file:  # as a run does that stops at the summary
        write_csv(file, earlier.about.columns("summary"), [])
    save_study(alone / "study.json", earlier.about, [], [], [alone / "summary.csv"])
    for name in ("crosscheck", "routines"):
        assert len(getattr(earlier, name))
        with pytest.raises(InputError, match="have not been cross-checked"):
            getattr(twinsim.load(alone), name)


def test_changed_and_missing_files(alone):
    summary = (alone / "summary.csv").read_text()
    (alone / "summary.csv").write_text(summary.replace("1.10,", "1.1,"))
    shutil.rmtree(alone / "replicates")
    with pytest.warns(UserWarning, match="summary.csv has changed"):
        loaded = twinsim.load(alone)
    assert len(loaded.messages)
    with pytest.raises(InputError, match=r"row 2: `version` is '1\.1'"):
        _ = loaded.summary
    with pytest.raises(InputError, match="Copy the study's whole folder"):
        _ = loaded.replicates
    for text, message in [('{"format": 99}', "Upgrade twinsim"), ("{", "study.json is damaged")]:
        (alone / "study.json").write_text(text)
        with pytest.raises(InputError, match=message):
            twinsim.load(alone)


def test_a_wrong_folder_is_named_with_its_mend(old):
    shutil.copytree(old / "tiny", old / "other")
    cases = {"tini": "Did you mean `tiny`", "": "several studies: other, tiny"}
    for name, message in (cases | {"tiny/tables": "has no summary.csv"}).items():
        with pytest.raises(InputError, match=message):
            twinsim.load(old / name)


def test_a_notebook_shows_measures_and_keeps_text_as_text(alone):
    loaded = twinsim.load(alone)
    page = BeautifulSoup(loaded._repr_html_(), "html.parser")
    assert page.b.get_text() == "<b>Odd</b> labels"
    cells = [cell.get_text() for cell in page.tbody.tr.find_all("td")]
    first = dict(zip((cell.get_text() for cell in page.find_all("th")), cells, strict=True))
    bias = loaded.summary.query("measure == 'bias'").iloc[0]
    assert (first["version"], first["method"]) == ("1.10", "mean")
    value, error = map(float, re.findall(r"-?[\d.]+", first["bias"]))
    assert (value, error) == pytest.approx((bias["value"], bias["mcse"]), abs=0.005)
    assert "8 scenarios, 2 methods, 8 replicates." in repr(loaded)
    assert "first 30 of 32 rows" in repr(loaded)


def test_the_manual_in_python_and_in_r(old, repo, session, monkeypatch):
    page = (repo / "docs/results.md").read_text(encoding="utf-8")
    python, r = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("python", "r"))
    monkeypatch.chdir(old.parent)
    exec(python, shown := {})
    (script := old.parent / "read.R").write_text(r)
    session.load(script)
    found, bias = session.call("get", "bias"), shown["bias"]
    for name in ("n", "version", "cap", "size", "paired", "method", "target"):
        assert list(found[name]) == list(bias[name]), name
    assert list(found["value"]) == pytest.approx(list(bias["value"]), rel=1e-15)


@given(st.lists(st.text("'=-+@\t\r\n,\"a é\0"), min_size=1, max_size=3))
def test_any_text_comes_back_from_csv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["-a", "b"], [{"-a": text} for text in texts])
    assert read_cells(path, path.read_bytes())["-a"] == texts
    with path.open(encoding="utf-8", newline="") as file:
        assert len(list(csv.reader(file))) == 1 + len(texts)


def test_a_carriage_return_in_format_1(old):
    path = old / "tiny/messages.csv"
    path.write_bytes(path.read_bytes().replace(b"too low", b"too\rlow"))
    assert set(twinsim.load(old).messages["message"]) == {"ValueError: -1 is too\rlow"}


@pytest.mark.parametrize(
    "value",
    [
        [1, 1.0, True, None, "nan", -math.inf, 2**70],
        {"$float": "inf", (1, 2): {3: "a"}},
        np.array([[1.5, np.nan], [-0.0, np.inf]]),
        np.array(["a", "bcd"]),
        np.array([], np.int8).reshape(0, 2),
        np.array([1, "a"], object),
        np.array([(1, 2.5)], [("a", int), ("b", float)]),
        np.ma.array([1.0, 2.0], mask=[True, False]),
        [np.float32(0.1), np.float64(2), np.bool_(True), np.str_(""), np.datetime64("2020-01-02")],
    ],
    ids=repr,
)
def test_values_come_back_from_strict_json(value):
    text = as_json({"value": value})
    json.loads(text, parse_constant=pytest.fail)
    assert repr(from_json(text)["value"]) == repr(value)
