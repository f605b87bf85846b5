import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from twinsim.cache.store import Store
from twinsim.config import from_values
from twinsim.r.session import RSession
from twinsim.study.source import Source
from twinsim.workflow.opened import OpenStudy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REPO = Path(__file__).resolve().parents[1]
# No test may contact CRAN, so this folder, which has no packages, stands in for it.
os.environ["TWINSIM_CRAN"] = str(REPO / "tests")
PYTHON_HEADER = "import numpy as np\nfrom twinsim import Study\n\nstudy = Study('A test')\n"


class Project:
    """A user's folder, and the commands run in it."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def study(self, name, text):
        """A Python file that starts with the usual imports and a `study`."""
        return self.write(name, PYTHON_HEADER + textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        (self / name).write_text(text.replace(old, new), encoding="utf-8")

    def start(self, *arguments, module="twinsim", env=None, **options):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def twinsim(self, *arguments, status=0, typed="", **options):
        """Run a command, check its exit status, and return all that it printed."""
        process = self.start(*arguments, **options)
        output, _ = process.communicate(typed, timeout=600)
        assert process.returncode == status, output
        return output

    def snakemake(self, *arguments, snakefile=REPO / "Snakefile", **options):
        return self.twinsim("-s", snakefile, *arguments, module="snakemake", **options)

    def table(self, study, name="summary"):
        return pd.read_csv(self / f"results/{study}/{name}.csv")

    def results(self):
        """The bytes of every file in results/ that is meant for users."""
        files = (self / "results").rglob("*")
        names = [file.relative_to(self / "results") for file in files if file.is_file()]
        return {str(n): (self / "results" / n).read_bytes() for n in names if str(n)[0] != "."}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "mes études")


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def opened(new_project):
    """Opens a study in this process, from its Python code or a `Study`, and its config."""

    def opened(study, **config):
        project = new_project()
        if isinstance(study, str):
            config["python"], study = project.study("s.py", study), None
        settings = from_values({}, "s", config)
        return OpenStudy(
            Source.of(settings, "s", Store(project / "store", lasts=False), ".", study)
        )

    return opened


@pytest.fixture(scope="session")
def repo():
    return REPO


@pytest.fixture(scope="module")
def session():
    with RSession() as session:
        yield session
