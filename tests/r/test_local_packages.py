"""R packages that are installed from their folders."""

import json
import shutil

import pytest

from twinsim.errors import InputError
from twinsim.r.environment import RSpec, _environment, is_installed
from twinsim.r.session import RSession


def package(project, name, code, fields="", folder=None):
    folder = folder or name
    project.write(f"{folder}/DESCRIPTION", f"Package: {name}\nVersion: 0.1\n{fields}")
    project.write(f"{folder}/NAMESPACE", 'exportPattern(".")\n')
    project.write(f"{folder}/R/code.R", code)
    return str(project / folder)


def test_a_change_of_the_sources_reruns_the_study(project):
    package(project, "mine", "level <- function() 1\n")
    # No name in the code leads to the package's function.
    project.write("s.R", 'library(mine)\nm <- function() do.call("level", list())\n')
    study = "{r: s.R, r_packages: mine, methods: {m: {}}, reps: 2, figures: []}"
    project.write("config.yaml", f"studies: {{s: {study}}}")

    def mean(*targets):
        project.twinsim("run", "--cores", 1, *targets)
        return project.table("s").query("measure == 'mean'")["value"].item()

    assert mean() == 1
    text = (project / "results/manifest.json").read_text(encoding="utf-8")
    assert str(project.folder.parent) not in text
    assert json.loads(text)["config"]["studies"]["s"]["r_packages"] == ["./mine"]
    assert "mine/R/code.R" in json.loads(text)["code"]
    project.write("mine/R/later.R", "level <- function() 2\n")
    assert mean("results/s/summary.csv") == 2


def test_folders_that_need_each_other_are_installed_in_order(project):
    top = package(project, "a.top", "two <- low::one() + 1\n", "Imports: stats,\n  low (>= 0.1)\n")
    low = package(project, "low", "one <- function() 1\n", folder="other name")
    before = sorted(project.folder.rglob("*"))
    with RSession(RSpec((top, low, "low"))) as session:
        assert session.call("getExportedValue", "a.top", "two") == 2
        assert session.versions()["low"].startswith("0.1+")
    assert sorted(project.folder.rglob("*")) == before


def test_what_counts_as_a_change(project):
    folder = package(project, "mine", "x <- 1\n", "Depends: R (>= 4), utils\n")
    first = RSpec((folder,))
    assert is_installed(first) == is_installed(RSpec())
    for name in ("README.md", "results/a.csv", "R/.Rhistory", "src/a.o", "inst/s/.snakemake/a"):
        project.write(f"mine/{name}", "")
    project.write("mine/inst/s/results/summary.csv", "")
    assert RSpec((folder,)) == first
    moved = shutil.copytree(folder, project / "moved")
    assert RSpec((str(moved),)).local[0].state == first.local[0].state
    project.write("mine/data/x.csv", "1")
    assert RSpec((folder,)) != first
    package(project, "mine", "", "Imports: MASS (>= 7)\nLinkingTo: Rcpp\nSuggests: knitr\n")
    assert _environment(RSpec((folder,))) == _environment(RSpec(("MASS", "Rcpp")))


def test_bad_folders_are_named_with_their_mend(project):
    broken = package(project, "broken", "f <- function( {\n")
    with pytest.raises(InputError, match=r"(?s)broken cannot be installed.*code\.R:1:16"):
        RSession(RSpec((broken,))).start()
    cases = {
        "absent is not a folder": ["absent"],
        "R has no file DESCRIPTION": ["broken/R"],
        "both hold the R package": ["broken", package(project, "broken", "", folder="twin")],
    }
    for message, folders in cases.items():
        with pytest.raises(InputError, match=message):
            RSpec(tuple(str(project / folder) for folder in folders))


def test_a_list_of_checks_finds_a_folder_beside_it_and_names_it_from_here(project):
    package(project, "mine", "level <- function() 1\n", folder="checks/mine")
    project.write("checks/f.R", "f <- function() mine::level()")
    project.write("checks/ports.yaml", "- {r: f.R, py_expr: '1', r_packages: mine}")
    [row] = json.loads(project.twinsim("check", "checks/ports.yaml", "--json"))
    assert row["verdict"] == "matches"
    assert row["command"].endswith("--r-package ./checks/mine")
