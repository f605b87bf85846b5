"""Whole builds, through `twinsim run` and `snakemake`."""

import json
import re
import shlex
import shutil

import pandas as pd
import pytest

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("build")]

CONFIG = """
studies:
  twin:
    python: twin.py
    r: twin.R
    reps: 500
    r_reps: 200
    grid: {n: [4, 9]}
    figures: [lollipop]
  solo:
    python: solo.py
    reps: 50
    grid: {label: ["=1+1", "<script>$x$"]}
    figures: []
"""


def fill(project):
    project.write("config.yaml", CONFIG)
    project.study(
        "twin.py",
        """
        @study.data
        def draw(rng, n): return rng.normal(1, 1, n)
        @study.estimand
        def truth(): return 1
        @study.method
        def shrunk(data):
            from parts.factor import FACTOR
            return FACTOR * data.mean()
        """,
    )
    project.write("parts/factor.py", "FACTOR = 0.9\n")
    project.write("twin.R", 'source("factor.R")\nshrunk <- function(data) k * mean(data)\n')
    project.write("factor.R", "k <- 0.9\ndraw <- function(n) rnorm(n, 1)\n")
    project.write("offset.txt", "1")
    project.study(
        "solo.py",
        """
        OFFSET = float(open("offset.txt").read())
        @study.method
        def m(rng):
            if (u := rng.random()) < 0.1: raise ValueError("too small")
            return u + OFFSET
        """,
    )
    return project


def stages(output):
    return set(re.findall(r"^(.+) \([\d.]+ s\)$", output, re.M))


@pytest.fixture(scope="module")
def shared(new_project):
    project = fill(new_project())
    project.first_output = project.twinsim("run")
    project.first = project.results()
    return project


@pytest.fixture
def built(shared):
    """A built folder, whose own files are put back afterwards."""
    yield shared
    fill(shared).twinsim("run")
    assert shared.results() == shared.first


def test_a_build_writes_the_results_and_ends_with_its_verdicts(shared):
    assert {"report.html", "manifest.json", "twin/figures/lollipop.pdf"} < set(shared.first)
    assert ",".join(shared.table("twin")) == (
        "n,language,method,target,measure,value,mcse,exact,reps,undefined,failed,warned,note"
    )
    assert ",".join(shared.table("twin", "crosscheck")) == (
        "n,check,subject,verdict,compared,max_rel_diff,note"
    )
    replicates = pd.read_parquet(shared / "results/twin/replicates")
    assert replicates.groupby("language").size().to_dict() == {"python": 1000, "r": 400}
    assert shared.table("solo").label[0] == "'=1+1"
    assert re.search(r"twin: +same draws matches", shared.first_output)
    assert shared.first_output.rstrip().endswith("report.html")
    assert len(list((shared / "logs").glob("*/twin*.log"))) == 5
    code = json.loads(shared.first["manifest.json"])["code"]
    assert set(code) == {
        "twin.py",
        "twin.R",
        "factor.R",
        "parts/factor.py",
        "solo.py",
        "offset.txt",
    }


def test_a_second_run_does_nothing(shared):
    assert "Nothing to be done" in shared.twinsim("run")
    assert "Nothing to be done" in shared.snakemake("-c1", "--configfile", "config.yaml")


def test_snakemake_on_one_core_in_another_folder_in_shards_gives_the_same_bytes(shared, project):
    fill(project).snakemake("-c1", "--configfile", "config.yaml", "--config", "shards=2")
    assert project.results() == shared.first


def test_an_imported_module_and_a_sourced_file_rerun_their_study_alone(built):
    built.edit("parts/factor.py", "0.9", "0.8")
    output = built.twinsim("run", status=1)
    assert "twin: simulate python" in stages(output)
    assert not [stage for stage in stages(output) if "solo" in stage]
    assert "differs" in set(built.table("twin", "crosscheck").verdict)
    assert b"differs" in built.results()["report.html"]
    assert not stages(built.twinsim("run", status=1))

    command = re.search(r"twinsim (replay .*)", built.table("twin", "crosscheck").note[0])[1]
    python, r = re.findall(r"estimate: (.*)", built.twinsim(*shlex.split(command)))
    assert float(python) / float(r) == pytest.approx(8 / 9)

    built.edit("factor.R", "0.9", "0.8")
    output = built.twinsim("run")
    assert "twin: simulate r" in stages(output)
    assert not [stage for stage in stages(output) if "solo" in stage]


def test_a_data_file_reruns_its_study_even_without_snakemakes_records(built):
    before = built.table("solo").value[0]
    built.write("offset.txt", "2")
    shutil.rmtree(built / ".snakemake" / "metadata")
    assert "twin" not in str(stages(built.twinsim("run", "solo")))
    assert built.table("solo").value[0] == pytest.approx(before + 1)
    assert stages(built.twinsim("run")) == {"report"}


def test_what_leaves_the_config_leaves_the_report_and_users_files_stay(built):
    mine = built.write("results/twin/figures/mine.png", "mine")
    built.write(
        "config.yaml", CONFIG.partition("  solo")[0].replace("4, 9", "4").replace("lollipop", "")
    )
    built.twinsim("run")
    assert set(built.table("twin").n) == {4}
    assert b"solo" not in built.results()["report.html"] + built.results()["manifest.json"]
    assert list((built / "results/twin/figures").iterdir()) == [mine]
    mine.unlink()


def test_lost_and_damaged_files_are_made_again(built):
    (built / "results/twin/figures/lollipop.png").unlink()
    for file in (built / "results/.work/solo").rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:-3])
    assert {"twin: figures", "solo: simulate python"} < stages(built.twinsim("run"))
    assert built.results() == built.first


def test_a_figure_as_a_target(built):
    figure = "results/twin/figures/lollipop.pdf"
    (built / figure).unlink()
    assert "report" not in stages(built.twinsim("run", figure))
    assert (built / figure).read_bytes() == built.first["twin/figures/lollipop.pdf"]
    assert "lollipop.png" in built.twinsim("run", "results/twin/figures/x.png", status=1)


def test_a_failure_is_replayed_saved_and_debugged(shared):
    command = shlex.split(shared.table("solo", "messages").replay[1])[1:]
    assert re.search(r"(?s)solo.py.*in m.*ValueError: too small", shared.twinsim(*command))
    assert "True" in shared.twinsim(*command, "--debug", typed="p u < 0.1\nc\n")

    replicates = pd.read_parquet(shared / "results/twin/replicates").query(
        "n == 9 and replicate == 150"
    )
    for language, estimate in zip(replicates.language, replicates.estimate, strict=True):
        command = ["replay", "twin", "--replicate", 150, "--at", "n=9", "--language", language]
        assert repr(estimate) in shared.twinsim(*command, "--save", f"{language}.csv")
        assert 0.9 * pd.read_csv(shared / f"{language}.csv").data.mean() == pytest.approx(estimate)
    assert "[1] 9" in shared.twinsim(*command, "--debug", typed="length(data)\nc\n")
    assert "--at n=4" in shared.twinsim("replay", "twin", status=2)


def test_verify_rebuilds_and_names_what_changed(built):
    assert "same bytes" in built.twinsim("verify")
    built.write("offset.txt", "3")
    built.edit("results/twin/summary.csv", "python", "Python")
    output = built.twinsim("verify", status=1)
    assert "twin/summary.csv has been edited" in output
    assert "solo/summary.csv differs" in output
    assert "offset.txt has changed" in output
    (built / "results/twin/summary.csv").unlink()


def test_each_rule_shows_the_job_that_it_runs(shared):
    output = shared.snakemake("--configfile", "config.yaml", "-n", "-p", "--forceall", "twin")
    jobs = set(re.findall(r"twinsim.workflow.jobs (\w+)", output))
    assert jobs == {"r_environment", "simulate", "summarize", "crosscheck", "figures"}
    assert "simulate --study twin --language R --shard 0 --shards 1" in output
    assert len(re.findall(r"computes `shrunk`.*forced", output)) == 2  # in Python and in R


def test_snakemakes_own_report(shared):
    shared.snakemake("--configfile", "config.yaml", "--report", "snakemake.html")
    page = (shared / "snakemake.html").read_text()
    assert "lollipop" in page
    assert "Monte Carlo standard error" in page


def test_snakemakes_lint_is_clean_but_for_conda(project, repo):
    output = project.start("-s", repo / "Snakefile", "--lint", module="snakemake").communicate()[0]
    complaints = set(re.findall(r"\* (.*):", output))
    assert complaints == {"Specify a conda environment or container for each rule."}


def test_another_workflow_uses_this_one_as_a_module(project, repo):
    project.study("m.py", "@study.method\ndef m(rng): return rng.random()")
    project.write(
        "Snakefile",
        f"""
        module sims:
            snakefile: {str(repo / "Snakefile")!r}
            config: {{"studies": {{"s": {{"python": "m.py", "reps": 9, "figures": []}}}}}}
            prefix: "sims"

        use rule * from sims as sims_*
        """,
    )
    project.snakemake("-c1", "sims_all", snakefile="Snakefile")
    assert pd.read_csv(project / "sims/results/s/summary.csv").reps[0] == 9
    assert (project / "sims/results/report.html").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.yaml", "r_reps", "rreps", "Did you mean `r_reps`"),
        ("config.yaml", "    reps: 50\n", "\treps: 50\n", "tab"),
        ("solo.py", "m(rng)", "m(rng, size)", "asks for `size`"),
        ("twin.R", "(data) k", "(data, size) k", "`shrunk` in twin.R asks for `size`"),
        ("twin.R", "k * mean(data)", "k * mean(data))", "twin.R:2"),
        ("solo.py", "offset.txt", "absent.txt", r'solo.py", line \d+.*\n.*absent'),
    ],
)
def test_bad_input_gets_one_message_before_any_job(project, file, old, new, message):
    fill(project).edit(file, old, new)
    output = project.twinsim("run", status=2)
    assert re.search(message, output)
    assert output.count("twinsim: ") == 1
    assert "pysrc" not in output.partition("twinsim: ")[2]
    assert not (project / "results").exists()


def test_a_method_that_always_fails_ends_the_build_with_its_traceback(project):
    project.study("s.py", "@study.method\ndef m(): return 1 / 0")
    project.write("config.yaml", "studies: {s: {python: s.py, reps: 1e9}}")
    output = project.twinsim("run", status=2)
    assert output.count("ZeroDivisionError") == 1
    assert "CalledProcessError" not in output


def test_a_slow_setup_is_not_repeated_by_every_stage_and_language(project):
    fill(project).edit("config.yaml", "[lollipop]", "[]")
    setup = "@study.setup\ndef s(n): open('calls', 'a').write(f'{n}'); time.sleep(0.05); return {}"
    project.edit("twin.py", "@study.data", f"import time\n{setup}\n@study.data")
    project.twinsim("run", "-c1", "twin")
    assert (project / "calls").read_text().count("9") == 1


def test_odd_but_valid_studies_reach_the_report(project):
    project.write("port.py", "def f(rng, n): return rng.normal(size=n).mean()")
    project.write("port.R", "f <- function(n) mean(rnorm(n))")
    project.study(
        "odd.py",
        """
        import pandas as pd
        @study.method
        def m(rng): return {"p_value": rng.random(), "df": pd.NA}
        """,
    )
    project.write(
        "config.yaml",
        """
        studies:
          port: {python: port.py, r: port.R, routines: {function: f, args: {n: 3}}}
          report: {python: odd.py, reps: 1, keep: 0, grid: {df: [1, auto, .inf], kind: true}}
        """,
    )
    assert "same draws matches" in project.twinsim("run")
    assert list(project.table("report").failed) == [0, 0, 0]


def test_several_tables_as_targets_are_built_and_kept_fresh(project):
    fill(project).edit("config.yaml", "    r: twin.R\n", "")
    targets = [f"results/{study}/summary.csv" for study in ("twin", "solo")]
    project.twinsim("run", *targets)
    project.write("offset.txt", "2")
    assert stages(project.twinsim("run", *targets)) == {"solo: simulate python", "solo: summarize"}


def test_a_python_only_study_needs_no_r(project):
    project.study("s.py", "@study.method\ndef m(rng): return rng.random()")
    project.write("config.yaml", "studies: {s: {python: s.py, figures: []}}")
    project.twinsim("run", env={"TWINSIM_CACHE": str(project / "cache")})
    assert not (project / "cache").exists()
