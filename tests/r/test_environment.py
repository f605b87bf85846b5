import os
import pickle
import re
import shutil
import socket
import subprocess
import sys

import pytest

from twinsim.errors import InputError, TwinsimError
from twinsim.r.environment import RSpec, cache_folder, ensure
from twinsim.r.session import RSession


@pytest.fixture
def no_network(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        monkeypatch.setenv("TWINSIM_CONDA_CHANNEL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


def test_specs_are_values():
    spec = RSpec(("MASS", "boot", "MASS"))
    assert {pickle.loads(pickle.dumps(spec))} == {RSpec(("boot", "MASS"))}
    with pytest.raises(InputError, match="not the name of an R package"):
        RSpec(("MASS; quit()",))


def test_versions_are_the_pinned_ones(session):
    assert session.versions() == {"R": "4.5.3", "rpy2": "3.6.8"}


def test_an_installed_r_and_its_base_packages_need_no_network(session, request):
    python = ensure(RSpec())
    request.getfixturevalue("no_network")
    assert ensure(RSpec(("splines", "stats"))) == python
    assert python.with_name("Rscript").exists()


def test_no_network_and_no_r_says_what_to_do(no_network, monkeypatch, tmp_path):
    monkeypatch.setenv("TWINSIM_CACHE", str(tmp_path))
    with pytest.raises(
        TwinsimError, match=r"(?s)not installed yet.*network connection.*--r-python"
    ):
        ensure(RSpec())


def test_two_callers_install_once_over_a_killed_install_in_a_path_with_spaces(
    tmp_path, monkeypatch
):
    usual, cache = ensure(RSpec()).resolve().parents[1], tmp_path / "my cäche"
    leftover = cache / "envs" / usual.name / "conda-meta" / "half-written.json"
    leftover.parent.mkdir(parents=True)
    leftover.write_text("{")
    for downloads in ("packages", "repodata"):
        (cache / downloads).symlink_to(cache_folder() / downloads)
    monkeypatch.setenv("TWINSIM_CACHE", str(cache))
    program = "from twinsim.r.session import RSession; print(RSession().versions()['R'])"
    callers = [
        subprocess.Popen([sys.executable, "-c", program], stdout=-1, stderr=-2, text=True)
        for _ in range(2)
    ]
    said = "".join(caller.communicate()[0] for caller in callers)
    assert said.splitlines().count("4.5.3") == 2, said
    assert said.count("twinsim: installing") == 1
    os.unlink(ensure(RSpec()).parents[1])
    shutil.rmtree(cache / "envs")


def test_a_users_own_python_is_used_as_it_is():
    own = str(ensure(RSpec()))
    with RSession(RSpec(("tools",), own)) as session:
        assert session.versions()["tools"] == "4.5.3"
    with pytest.raises(InputError, match=r"no package `absent`.*install.packages"):
        RSession(RSpec(("absent",), own)).versions()
    with pytest.raises(InputError, match="no such program"):
        ensure(RSpec(python="/no/such/python"))


def test_a_python_without_rpy2_is_named(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    with pytest.raises(InputError, match="It needs rpy2"):
        RSession(RSpec(python=str(tmp_path / "bin" / "python"))).versions()


@pytest.mark.parametrize(
    ("index", "status", "message"),
    [("{}", 2, "channel has no build of .*TWINSIM_CONDA_CHANNEL"), ("{cut", 2, "not be fetched")],
)
def test_a_failed_install_ends_with_its_message(project, tmp_path, index, status, message):
    project.write("channel/noarch/repodata.json", index)
    files = project.write("f.R", "f <- function() 1"), project.write("f.py", "def f(): return 1")
    env = {"TWINSIM_CACHE": str(tmp_path), "TWINSIM_CONDA_CHANNEL": (project / "channel").as_uri()}
    said = project.twinsim("check", *files, status=status, env=env)
    assert re.search(message, said, re.S)
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("#!/bin/sh\necho Python 3.8.20", "is Python 3.8, which is too old.*3.10 or later"),
        ("#!/bin/sh\necho Python 2.7.18 >&2", "is Python 2.7, which is too old"),
        ("#!/bin/sh\necho R version 4.5.3", "is not Python"),
        ("some notes", "cannot be run"),
    ],
)
def test_an_old_python_or_another_program_is_named(tmp_path, program, message):
    (tmp_path / "python").write_text(program)
    (tmp_path / "python").chmod(0o755)
    with pytest.raises(InputError, match=message):
        ensure(RSpec(python=str(tmp_path / "python")))


def test_an_old_rpy2_is_named(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (site,) = tmp_path.glob("lib/python*/site-packages")
    for folder in ("rpy2", "rpy2-2.9.4.dist-info"):
        (site / folder).mkdir()
    with pytest.raises(InputError, match=r"rpy2 2\.9\.4\.\s.*needs rpy2 3\.6") as caught:
        RSession(RSpec(python=str(tmp_path / "bin" / "python"))).versions()
    assert "Traceback" not in str(caught.value)
