"""A run that is cut short resumes, gives the same bytes, and leaves no process behind."""

import os
import re
import resource
import signal
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("interruption")]

SUMMARY = "results/s/summary.csv"  # as a target, it spares a run the figures and the report


def fill(project):
    project.write(
        "config.yaml", "studies: {s: {python: s.py, reps: 400, grid: {k: [1, 2, 3]}, figures: []}}"
    )
    project.study(
        "s.py",
        """
        import os, time
        @study.method
        def m(rng, k):
            with open("calls", "a") as calls: calls.write(".")
            time.sleep(0.005)
            return rng.normal(k)
        """,
    )
    return project


def calls(project):
    return (project / "calls").stat().st_size if (project / "calls").exists() else 0


def has_stored_results(project):
    return any(project.folder.glob("results/.work/s/store/python/[!.]*"))


@pytest.fixture(scope="module")
def undisturbed(new_project):
    project = fill(new_project())
    project.twinsim("run")
    return project.results()


def tables_of(results):
    """Keep the files that a run up to the summary writes."""
    names = ("summary.csv", "messages.csv", "study.json", "replicates/replicates.parquet")
    return {f"s/{name}": results[f"s/{name}"] for name in names}


def living_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(folder):
                found.append(process)
    return found


@pytest.mark.parametrize("how", ["ctrl-c", "kill the run", "kill everything"])
def test_an_interrupted_run_resumes(project, undisturbed, how):
    def hear_ctrl_c():  # Tests that were started in the background ignore it, and pass that on.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run = fill(project).start("run", start_new_session=True, preexec_fn=hear_ctrl_c)
    while not (has_stored_results(project) and calls(project) >= 700):
        assert run.poll() is None
        time.sleep(0.02)
    if how == "kill the run":
        run.kill()
    else:
        os.killpg(run.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    output, _ = run.communicate(timeout=60)
    assert "Traceback" not in output
    assert not psutil.wait_procs(living_in(project.folder), timeout=30)[1]
    (project / "calls").unlink()
    if how == "kill everything":  # The worst case goes on to the report.
        project.twinsim("run")
        assert project.results() == undisturbed
    else:
        project.twinsim("run", SUMMARY)
        assert project.results() == tables_of(undisturbed)
    assert calls(project) < 1200


def test_a_disk_that_fills_up_spoils_nothing(project, undisturbed):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run = fill(project).start("run", preexec_fn=limit_files)
    output, _ = run.communicate()
    assert run.returncode
    assert "File too large" in output
    project.twinsim("run")
    assert project.results() == undisturbed


def test_two_runs_in_one_folder_take_turns(project, undisturbed):
    runs = [fill(project).start("run"), project.start("run")]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert sum("Nothing to be done" in output for output in outputs) == 1
    assert project.results() == undisturbed


def test_a_method_that_always_dies_is_named(project):
    fill(project).edit("s.py", "time.sleep(0.005)", "os.kill(os.getpid(), 9)")
    output = project.twinsim("run", status=2)
    assert re.search(r"Killed.*`m`.*s\.py.*k=1, replicate 0", output)
    assert "every replicate" in output
