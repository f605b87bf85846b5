"""A package's examples and tests become recordings, and its port is checked on them without R."""

import json
import re

import pytest

from twinsim.errors import InputError
from twinsim.ports.harvest.choosing import spread
from twinsim.ports.harvest.collecting import Call
from twinsim.ports.harvest.harvester import HarvestRequest, harvest

pytestmark = pytest.mark.xdist_group("harvest")

CODE = """
trimMean <- function(x, cut = 1) {
  if (length(x) > 20) cut <- 2 * cut
  if (length(x) <= 2 * cut) stop("too short")
  mean(sort(x, na.last = TRUE)[(1 + cut):(length(x) - cut)])
}
noisy.sum <- function(n, scale = 2) sum(rexp(n)) * scale
sign_word <- function(x, loud = FALSE) if (x < -1e6) "low" else if (loud) "HIGH" else "high"
apply_twice <- function(f, x) f(f(x))
stamp <- function(x) x + as.numeric(Sys.time())
unused <- function(x) x
"""
EXAMPLES = {
    "a_endless": "repeat {}",
    "b_failing": "stop('on purpose')\ntrimMean(c(4.5, 1, 9, 2.25), cut = 1)",
    "c_crashing": "tools::pskill(Sys.getpid(), 9)",
    "d_others": """
        writeLines("left behind", "litter.txt")
        noisy.sum(10000, scale = 3)
        apply_twice(sqrt, 16)
        stamp(1)
        for (i in 1:60) sign_word(i)
        """,
}
PORT = """
import numpy as np

def trim_mean(x, cut=1):
    cut = 2 * cut if len(x) > 20 else cut
    if len(x) <= 2 * cut:
        raise ValueError("too short")
    return np.sort(x)[cut : len(x) - cut].mean()

def noisy_sum(rng, n, scale=2):
    return rng.exponential(size=n).sum() * scale
"""
LIST = "recorded/ports.yaml"


def write_package(project, examples):
    project.write("toy/DESCRIPTION", "Package: toy\nVersion: 0.1\n")
    project.write("toy/NAMESPACE", 'exportPattern(".")\n')
    project.write("toy/R/code.R", CODE)
    for name, code in examples.items():
        head = f"\\name{{{name}}}\\alias{{{name}}}\\title{{{name}}}"
        project.write(f"toy/man/{name}.Rd", f"{head}\n\\examples{{\n{code}\n}}\n")


@pytest.fixture(scope="module")
def harvested(new_project):
    project = new_project()
    write_package(project, EXAMPLES)
    project.write(
        "toy/tests/plain.R", "try(trimMean(c(1, 2), cut = 3))\ntrimMean(1:5 / 2, cut = 2)"
    )
    options = "--python", "port.py", "--output", "recorded", "--time-limit", 1, "--explore"
    return project, project.twinsim("harvest", "./toy", *options)


@pytest.fixture
def check_port(harvested, tmp_path):
    """Checks the list with a cache that has no R, and sees that none is installed."""
    project, _ = harvested

    def check_port(code, *options, status=0):
        project.write("port.py", code)
        env = {"XDG_CACHE_HOME": str(tmp_path)}
        said = project.twinsim("check", LIST, *options, status=status, env=env)
        assert not list(tmp_path.glob("twinsim/envs/*"))
        return said

    return check_port


def row_of(said, name):
    return re.search(rf"(?m)^{re.escape(name)}  .*", said)[0]


def test_a_failing_endless_or_crashing_example_costs_only_itself(harvested):
    project, said = harvested
    assert re.search(r"a_endless`: stopped at the time limit", said)
    assert re.search(r"b_failing`: on purpose", said)
    assert re.search(r"c_crashing`: R quit or crashed", said)
    assert "Recorded 3 of 6 exports" in said
    assert not list(project.folder.rglob("litter.txt"))


def test_calls_that_are_left_out_are_counted_with_the_reason(harvested):
    _, said = harvested
    assert "1 left out: `f` is a function" in row_of(said, "apply_twice")
    assert "changes from call to call" in row_of(said, "stamp")
    assert "nothing calls it" in row_of(said, "unused")
    assert "kept a spread of 25" in row_of(said, "sign_word")


def test_the_table_has_each_export_and_what_no_call_reached(check_port):
    said = check_port(PORT, "--rejects")
    verdicts = {"trimMean": "matches", "noisy.sum": "matches", "sign_word": "no port"}
    for name, verdict in (verdicts | {"unused": "no call", "apply_twice": "no call"}).items():
        assert verdict in row_of(said, name)
    assert "2 of 2 checks pass" in said


def test_too_little_coverage_fails(check_port):
    rows = json.loads(check_port(PORT, "--json", "--min-coverage", 0.9, status=1))
    assert {row["verdict"] for row in rows} == {"matches", "no port", "no call"}
    assert 0.3 < rows[0]["coverage"] < 0.9


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("len(x) > 20", "len(x) > 21", "trimMean"),
        ("<= 2 * cut", "< 2 * cut", "trimMean"),
        ("scale=2", "scale=1", "noisy.sum"),  # No example leaves this argument out.
    ],
)
def test_a_slip_that_no_example_shows_is_found(check_port, old, new, name):
    said = check_port(PORT.replace(old, new), "--rejects", "--function", name, status=1)
    assert "The harvested calls pass" in said or "without `scale`" in said
    assert "differs" in row_of(said, name)


def test_a_port_that_cannot_be_loaded_is_an_error_and_no_port_is_no_pass(check_port):
    assert "error" in row_of(check_port("import absent_module", status=2), "trimMean")
    assert "Nothing was compared" in check_port("", status=3)


def test_a_long_random_example_is_recorded_small(harvested):
    project, _ = harvested
    assert (project / "recorded/noisy.sum.json").stat().st_size < 2e6


@pytest.mark.long
def test_testthat_files_are_run_and_a_later_harvest_keeps_the_users_edits(project):
    write_package(project, {})
    test = 'test_that("it works", expect_equal(trimMean(c(1, 2, 9)), 2))\n'
    project.write("toy/tests/testthat/test-trim.R", test)
    project.write("port.py", PORT)
    command = "harvest", "./toy", "--python", "port.py", "--output", "recorded"
    assert "Recorded 1 of 6" in project.twinsim(*command)
    project.edit(LIST, "checks:", "exact: true  # mine\nchecks:")
    project.write("toy/tests/testthat/test-sum.R", "noisy.sum(3)\n")
    assert "did not run" not in project.twinsim(*command)
    assert "exact: true  # mine" in (project / LIST).read_text()
    assert "2 of 2 checks pass" in project.twinsim("check", LIST)
    project.edit("toy/R/code.R", "* scale", "* scale + 1")
    assert "has changed" in project.twinsim("check", LIST, status=2)


def test_a_harvest_replaces_no_file_of_the_users(project):
    write_package(project, {})
    mine = project.write(LIST, "checks: [{r: a.R, python: a.py}]\n")
    with pytest.raises(InputError, match="not a harvest's"):
        harvest(HarvestRequest(str(project / "toy"), "port.py", mine.parent))
    assert mine.read_text() == "checks: [{r: a.R, python: a.py}]\n"


def test_the_first_calls_of_a_spread_have_each_form_and_both_ends():
    def call(form, size):
        return Call(bytes(size), form, {}, "", 0, False, False)

    calls = [*(call("usual", size) for size in range(1, 100)), call("rare", 7)]
    chosen = spread(calls)
    assert sorted(chosen) == sorted(calls)
    first = [(each.form, len(each.arguments)) for each in chosen[:4]]
    assert first == [("usual", 1), ("rare", 7), ("usual", 99), ("usual", 50)]
