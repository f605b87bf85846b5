"""Packages that conda-forge lacks, from a repository that is laid out as CRAN is."""

import json
import shutil
import tarfile

import pytest

from twinsim.errors import InputError
from twinsim.r.environment import Repository, RSpec
from twinsim.r.session import RSession

pytestmark = pytest.mark.long

COMPILED = "#include <Rinternals.h>\nSEXP base_value(void) { return ScalarReal(100); }\n"


def pack(project, name, version, files, imports=""):
    """Write a source package into the repository, and return its entry for the index."""
    entry = f"Package: {name}\nVersion: {version}\n" + (f"Imports: {imports}\n" if imports else "")
    about = "Title: T\nDescription: D.\nLicense: MIT\nAuthor: A\nMaintainer: A <a@example.org>\n"
    for file, text in (files | {"DESCRIPTION": entry + about}).items():
        project.write(f"sources/{name}/{file}", text)
    archive = project.write(f"cran/src/contrib/{name}_{version}.tar.gz", "")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(project / f"sources/{name}", name)
    return entry


def publish(project, version):
    """Make this the latest version of `twinouter`, and move any other into the archive."""
    contrib = project / "cran/src/contrib"
    for old in contrib.glob("twinouter_*"):
        (contrib / "Archive/twinouter").mkdir(parents=True)
        shutil.move(old, contrib / "Archive/twinouter")
    inner = {
        "NAMESPACE": "useDynLib(twininner)\nexport(inner)",
        "R/f.R": "inner <- function() .Call('base_value', PACKAGE = 'twininner')",
        "src/f.c": COMPILED,
    }
    outer = {
        "NAMESPACE": "export(value)",
        "R/f.R": f"value <- function() twininner::inner() + MASS::ginv(1)[1] * {version}",
    }
    entries = [
        pack(project, "twininner", "1.0", inner),
        pack(
            project, "twinouter", f"{version}.0", outer, imports="twininner (>= 1.0), stats, MASS"
        ),
    ]
    project.write("cran/src/contrib/PACKAGES", "\n".join(entries))


def test_a_package_is_built_and_verify_asks_for_the_same_version(project):
    publish(project, 1)
    project.write("s.R", "m <- function() twinouter::value()\nnever <- function() twinabsent::f()")
    project.write(
        "config.yaml", "cran: cran\nstudies: {s: {r: s.R, methods: [m], reps: 2, figures: []}}"
    )
    project.twinsim("run")
    assert project.table("s").query("measure == 'mean'").value.item() == 101
    versions = json.loads((project / "results/manifest.json").read_text())["versions"]
    assert versions["twinouter (CRAN)"] == versions["twininner (CRAN)"] == "1.0"
    assert "MASS (CRAN)" not in versions  # The repository lacks it, and conda-forge has it.

    publish(project, 2)
    assert "same bytes" in project.twinsim("verify")

    spec = RSpec(("twinabsent", "twinouter"), cran=Repository(str(project / "cran")))
    with pytest.raises(InputError, match="no package `twinabsent`") as refusal, RSession(spec) as r:
        r.versions()
    assert "twinouter" not in str(refusal.value)
