"""The README, the first tutorial and the how-to pages do what they show, and what they say."""

import re
import shlex

import pytest

TUTORIAL = "docs/tutorials/study.md"


def how_to(name):
    return f"docs/how-to/{name}.md"


def values(summary, measure, *by):
    return summary[summary["measure"] == measure].set_index(list(by))["value"].sort_index()


def test_the_readme(reader):
    assert len(reader.follow("README.md")) == 2
    coverage = values(reader.project.table("skewed"), "coverage", "n")
    assert coverage[10] == pytest.approx(0.9, abs=0.02)
    assert values(reader.results().summary, "mse", "n")[100] == pytest.approx(0.0157, abs=0.001)


def test_installing(reader):
    [version] = reader.follow(how_to("install"))
    assert re.fullmatch(r"twinsim [\d.]+\n", version)


@pytest.mark.long
def test_the_tutorial_and_the_pages_that_go_on_from_it(reader):
    reader.follow(TUTORIAL)
    summary = reader.project.table("location")
    mse = values(summary, "mse", "method", "outliers", "n")
    mean_wins = mse["sample_mean"] < mse["sample_median"]
    assert mean_wins[0].all()
    assert not mean_wins[0.1].any()
    assert set(summary.query("measure == 'coverage'")["method"]) == {"sample_mean"}

    for printed in reader.follow(how_to("read-results")):
        assert f"{mse['sample_mean', 0, 10]:.4f}" in printed

    before = {name: (reader.project / name).read_text() for name in ("location.R", "config.yaml")}
    assert len(reader.follow(how_to("reruns"))) == 1
    for name, text in before.items():
        reader.project.write(name, text)

    built, _ = reader.follow(how_to("paper"), figures=["performance"])
    assert "reuses its stored results" in built
    latex = dict(reader.blocks(how_to("paper")))["latex"]
    table, figure = (reader.project / path for path in re.findall(r"{(results/.*)}", latex))
    assert re.search(r"Mean.* & .*Median", table.read_text())
    assert figure.read_bytes().startswith(b"%PDF")


def test_a_design(reader):
    reader.copy_files(how_to("scenarios"))
    results = reader.results()
    assert len(results.scenarios) == 10
    coverage = values(results.summary, "coverage", "target").groupby("target").mean()
    assert coverage.to_dict() == pytest.approx({"x": 0.95, "z": 0.95}, abs=0.02)


def test_several_results_from_a_method(reader):
    reader.copy_files(how_to("methods"))
    summary = reader.results().summary
    # With 3 degrees of freedom, 1.96 standard errors hold 85.5%, and R squared has a mean of 1/4.
    coverage = values(summary, "coverage", "method").to_dict()
    assert coverage == pytest.approx({"z": 0.855, "t": 0.95}, abs=0.04)
    assert values(summary, "r_squared", "method").to_dict() == pytest.approx({"t": 0.25}, abs=0.04)


def test_real_data(reader):
    reader.copy_files(how_to("real-data"))
    reader.project.write("patients.csv", "age\n30\n50\n")
    assert values(reader.results().summary, "mse", "n")[20] == pytest.approx(100 / 20, rel=0.15)


def test_size_and_power(reader):
    reader.copy_files(how_to("power"))
    rejection = values(reader.results().summary, "rejection", "shift")
    assert list(rejection) == pytest.approx([0.05, 0.05, 0.7, 0.7], abs=0.025)


def test_a_sample_size(reader):
    reader.copy_files(how_to("power"), how_to("sample-size"))
    welch = reader.results().solved.set_index("method").loc["welch"]
    assert round(welch["solution"]) == 26
    assert welch["lower"] < 25.52 < welch["upper"]  # from R's power.t.test


def test_a_precision(reader):
    reader.copy_files(TUTORIAL, how_to("precision"))
    coverage = reader.results().summary.query("measure == 'coverage'")
    assert coverage["mcse"].between(0.004, 0.005).tolist() == [True, True]


def test_a_check_against_theory(reader):
    reader.copy_files(TUTORIAL, how_to("theory"))
    checks = reader.results().crosscheck.query("check == 'theory'")
    verdicts = checks[checks["subject"].str.startswith("sample_mean")]["verdict"]
    assert set(verdicts) == {"consistent"}


@pytest.mark.long
def test_a_failed_replicate(reader):
    assert len(reader.follow(how_to("failures"))) == 2


@pytest.mark.long
def test_a_study_in_python_and_its_twin(reader):
    [table] = reader.follow(how_to("python"))
    assert re.search(r"30 +sample_mean +0\.03", table)
    assert len(reader.follow(how_to("python-and-r"))) == 2
    reader.project.edit("centre.R", "n - 1", "n")
    verdicts = reader.results().crosscheck.groupby("check")["verdict"].agg(set)
    assert (verdicts["same_draws"], verdicts["independent"]) == ({"matches"}, {"consistent"})


def test_replicates_made_elsewhere(reader):
    _, table = reader.follow(how_to("summarize"))
    coverage = [float(value) for value in re.findall(r",coverage,([^,]*)", table)]
    assert coverage == pytest.approx([0.95] * 4, abs=0.03)


def test_the_options_for_a_cluster(reader):
    """A dry run plans the jobs that the page describes. validation/slurm.sh runs them."""
    reader.copy_files(TUTORIAL)
    lines = [text.replace("\\\n", "") for _, text in reader.blocks(how_to("cluster"))]
    assert [shlex.split(line)[:4] for line in lines] == [
        ["twinsim", "run", "--profile", "slurm"]
    ] * 2
    options = [word for line in lines for word in shlex.split(line)[4:]]
    plan = reader.project.twinsim("run", "-n", "--cores", "16", *options)
    assert re.search(r"simulate_r +20\n", plan)
    job = re.search(r"(?s)rule simulate_r:.*?resources: [^\n]*", plan)[0]
    for setting in ("threads: 16", "runtime=600", "mem_mb=8000", "slurm_partition=long"):
        assert setting in job


def test_the_workflow_as_a_module(reader):
    project = reader.project
    project.write("Snakefile", dict(reader.blocks("docs/clusters.md"))["snakemake"])
    project.study("m.py", "@study.method\ndef m(rng): return rng.random()")
    project.write("studies.yaml", "studies: {s: {python: m.py}}")
    output = project.snakemake("-n", "sims_all", snakefile="Snakefile")
    assert "sims/results/s/summary.csv" in output


def test_predictions_and_the_bootstrap(reader):
    reader.copy_files(how_to("fits"))
    coverage = values(reader.results().summary, "coverage", "method").to_dict()
    assert coverage == pytest.approx({"spline": 0.95, "line": 0.95}, abs=0.04)
