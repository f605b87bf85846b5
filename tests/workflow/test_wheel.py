"""A wheel built from the sdist, installed read-only, and used far from the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("wheel")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory, repo):
    """The `twinsim` of a new environment, which borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, repo], check=True
    )
    home = folder / "un environnement"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    [site] = home.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    before = sorted(home.rglob("*"))
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    yield home / "bin" / "twinsim"
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert sorted(home.rglob("*")) == before  # root can write whatever the mode


def output_of(installed, folder, *arguments):
    env = os.environ | {"PYTHONPATH": ""}
    done = subprocess.run(
        [installed, *arguments], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_the_bundled_studies_build_and_agree(installed, project):
    output = output_of(installed, project.folder, "run")
    assert output.count("same draws matches; independent runs consistent; theory consistent") == 4
    assert (project / "results/report.html").stat().st_size < 5_000_000
    assert len(list(project.folder.glob("results/*/figures/*.png"))) == 14
    assert "site-packages/twinsim/bundle" in (project / "results/.work/base").read_text()


def test_new_check_and_summarize(installed, project):
    output_of(installed, project.folder, "new", "première")
    assert "simulate_r" in output_of(installed, project / "première", "run", "-n")
    project.write("f.R", "f <- function(n) rnorm(n)")
    project.write("f.py", "def f(rng, n): return rng.normal(size=n)")
    check = ["check", "f.R", "f.py", "--function", "f", "--args", "n=3"]
    assert "matches" in output_of(installed, project.folder, *check)
    project.write("t.csv", "b\n1\n3\n")
    summary = output_of(installed, project.folder, "summarize", "t.csv", "--estimate", "b")
    assert ",mean,2.0,1.0," in summary
