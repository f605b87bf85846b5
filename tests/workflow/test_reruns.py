"""Snakemake's options do what its manual says, and no edit leaves a stale or a lost result."""

import os
import random
import re
import shutil

import pandas as pd
import pytest
from filelock import FileLock

import twinsim

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("reruns")]

CONFIG = (
    "studies: {s: {python: s.py, r: s.R, reps: 300, r_reps: 150, grid: {n: [3, 4]}, figures: []}}"
)
PYTHON = """
import os
SHIFT = float(os.environ.get("STUDY_SHIFT", 0))
def count():
    with open("calls", "a") as calls: calls.write(".")
@study.data
def draw(rng, n): return rng.normal(SHIFT, 1, n) + float(open("data.txt").read())
@study.estimand
def truth(): return 0
@study.method
def a(data): count(); return {"estimate": data.mean(), "se": 0.5}
@study.method
def b(data): count(); return data[0] * 1
"""
R = 'a <- function(data) {\n  cat(".", file = "calls", append = TRUE)\n  list(estimate = mean(data), se = 0.5)\n}\n'


def fill(project, r=True):
    project.write("config.yaml", CONFIG if r else CONFIG.replace("r: s.R, ", ""))
    project.study("s.py", PYTHON)
    project.write("s.R", R)
    project.write("data.txt", "0")
    return project


def calls(project):
    count = len((project / "calls").read_text()) if (project / "calls").exists() else 0
    project.write("calls", "")
    return count


def on_disk(project):
    files = (path for path in project.folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize("as_module", [False, True])
def test_snakemakes_options(project, repo, as_module):
    fill(project, r=False).write(
        "Snakefile",
        f"""
        module sims:
            snakefile: {str(repo / "Snakefile")!r}
            config: {{"configfile": "config.yaml"}}
            prefix: "sims"

        use rule * from sims as sims_*
        """,
    )
    table = "sims/results/s/summary.csv" if as_module else "results/s/summary.csv"
    rule_prefix = "sims_" if as_module else ""

    def run(*options, **more):
        if as_module:
            return project.snakemake(table, "-c1", *options, snakefile="Snakefile", **more)
        return project.twinsim("run", table, *options, **more)

    before = on_disk(project)
    assert re.search(r"`a`, `b` in 2 of 2 .*nothing is stored", run("-n"))
    assert on_disk(project).keys() == before.keys()
    run()
    assert calls(project) > 1200
    assert "Nothing to be done" in run()

    project.edit("s.py", "* 1", "* 2")
    first = (project / table).read_bytes()
    assert re.search(r"computes `b` in 2 of 2 .*`b` changed", run("-n"))
    run("--touch")
    assert "Nothing to be done" in run()
    assert (calls(project), (project / table).read_bytes()) == (0, first)

    assert "since it is forced" in run("-n", "--forceall")
    run("--forceall")
    assert calls(project) > 1200
    assert (project / table).read_bytes() != first
    run("--forcerun", f"{rule_prefix}summarize")
    assert calls(project) == 0
    run("--forcerun", f"{rule_prefix}simulate_python")
    assert calls(project) > 1200

    shutil.rmtree(project / ".snakemake")
    assert "since `SHIFT` changed" in run(env={"STUDY_SHIFT": "5"})
    assert pd.read_csv(project / table).value[0] == pytest.approx(5, abs=0.2)


def test_a_dry_run_changes_nothing_and_does_not_wait_for_another_run(project):
    fill(project, r=False).twinsim("run", "results/s/summary.csv")
    project.write("data.txt", "1")
    before = on_disk(project)
    [lock] = project.folder.glob(".snakemake/twinsim/*/")
    with FileLock(lock / "lock"):
        assert "since `data.txt` changed" in project.twinsim("run", "-n")
    assert on_disk(project) == before


def test_words_and_places_rerun_no_method_and_the_api_gives_the_same_tables(project, monkeypatch):
    fill(project).twinsim("run", "results/s/crosscheck.csv")
    assert calls(project) > 1800
    project.edit("s.py", "def draw(rng, n): ", 'def draw(rng, n):\n    """Words."""\n    ')
    project.edit("s.R", "{\n", "{\n  # Words.\n")
    project.edit("config.yaml", "reps: 300,", "reps: 300, alpha: 0.1, reference: b,")
    project.folder = project.folder.rename(project.folder.with_name("elsewhere"))
    project.twinsim("run", "results/s/crosscheck.csv")
    assert calls(project) == 3 * 2 * 4  # the spot check

    monkeypatch.chdir(project.folder)
    config = {"r": "s.R", "r_reps": 150, "alpha": 0.1, "reference": "b"}
    results = twinsim.run("s.py", {"n": [3, 4]}, 300, **config)
    for name in ("summary", "crosscheck"):
        stored = pd.read_csv(f"results/s/{name}.csv")
        ours = getattr(results, name).replace("", float("nan"))
        pd.testing.assert_frame_equal(ours, stored, check_dtype=False, check_exact=True)


def test_an_edited_result_is_set_aside(project):
    fill(project, r=False).edit("config.yaml", "figures: []", "figures: [lollipop]")
    project.twinsim("run")
    first = project.results()
    names = ["s/summary.csv", "s/figures/lollipop.png", "s/tables/performance.tex", "report.html"]
    for name in names:
        project.write(f"results/{name}", f"my {name}")
    assert project.twinsim("run").count("had been edited") == len(names)
    mine = {name.replace(".", ".edited."): f"my {name}".encode() for name in names}
    assert project.results() == first | mine
    shutil.rmtree(project / "results/.work")
    project.write("data.txt", "1")
    assert "had been edited" not in project.twinsim("run")


def test_a_scenario_split_between_shards_gives_the_same_bytes_and_is_reused(project):
    fill(project, r=False).edit("config.yaml", "[3, 4]", "3")
    project.twinsim("run", "results/s/summary.csv", "--config", "shards=3")
    split = project.results()
    assert len(list(project.folder.glob("results/.work/s/store/python/*"))) == 3 * 2
    calls(project)
    project.twinsim("run", "results/s/summary.csv")
    assert calls(project) <= 8
    project.twinsim("run", "results/s/summary.csv", "--forceall")
    assert project.results() == split


EDITS = [
    lambda p, k: p.write("data.txt", str(k)),
    lambda p, k: p.edit("s.py", "data[0] *", f"data[0] * {k} *"),
    lambda p, k: p.edit("s.py", "def truth(): return", f"def truth(): return {k} +"),
    lambda p, k: p.edit("s.py", "import os", "# Words.\nimport os"),
    lambda p, k: p.edit("s.py", "@study.estimand", f"@study.method\ndef m{k}(rng): return rng.random()\n@study.estimand"),
    lambda p, k: p.edit("s.R", "mean(data)", f"mean(data) + 1e-15 * {k}"),
    lambda p, k: os.environ.update(STUDY_SHIFT=str(k)),
    lambda p, k: p.settings.update(reps=40 * k),
    lambda p, k: p.settings.update(keep=25 * k),
    lambda p, k: p.settings.update(alpha=k / 100),
    lambda p, k: p.settings.update(reference="ab"[k % 2]),
    lambda p, k: p.settings.update(seed=k),
    lambda p, k: p.settings.update(grid={"n": [k % 3 + 2, 6]}),
]  # fmt: skip


def test_random_edits_always_give_the_tables_of_a_fresh_run(project, monkeypatch):
    monkeypatch.chdir(fill(project).folder)
    monkeypatch.setenv("STUDY_SHIFT", "0")
    project.settings = {"r": "s.R", "r_reps": 40, "reps": 100, "grid": {"n": [3, 6]}}
    chance = random.Random(1)
    edits = chance.sample(EDITS, len(EDITS)) + chance.choices(EDITS, k=5)
    for k in range(0, len(edits) + 1, 3):
        for i, edit in enumerate(edits[max(k - 3, 0) : k]):
            edit(project, k + i)
        kept, fresh = (twinsim.run("s.py", store=s, **project.settings) for s in ("store", None))
        for name in ("summary", "replicates", "messages", "crosscheck"):
            assert getattr(kept, name).to_csv() == getattr(fresh, name).to_csv()


def test_random_edits_always_give_the_bytes_of_a_fresh_build(project, new_project):
    fill(project, r=False).twinsim("run")
    for edit in random.Random(2).sample(EDITS[:5], 3):
        edit(project, 2)
        project.twinsim("run", "results/s/summary.csv")
    project.twinsim("run")
    fresh = new_project()
    for name in ("config.yaml", "s.py", "data.txt"):
        shutil.copy(project / name, fresh / name)
    fresh.twinsim("run")
    assert project.results() == fresh.results()


def test_a_comment_redraws_nothing(project):
    project.write("config.yaml", "studies: {s: {python: s.py, reps: 5, figures: []}}")
    code = """
        @study.method
        def m(rng): return rng.random()
        @study.finding
        def told():
            with open("drawn", "a") as file: file.write(".")
            return "So it is."
    """
    for text in (code, f"{code}    # A comment."):
        project.study("s.py", text)
        project.twinsim("run")
    assert (project / "drawn").read_text() == "."
