import pytest

from twinsim.engine.execution import spot_check


@pytest.fixture
def no_spot_check(monkeypatch):
    """The rules of reuse must hold by themselves, without the last net."""
    monkeypatch.setattr(spot_check, "samples_of", lambda state, scenarios: {})


@pytest.fixture
def here(project, monkeypatch):
    """A project that is the working folder, with a folder of libraries on the path."""
    (project / "site-packages").mkdir()
    (project / "data").mkdir()
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project / "site-packages")
    return project
