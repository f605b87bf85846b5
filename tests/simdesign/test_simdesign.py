"""SimDesign scripts as they are. validation/simdesign.py compares ten with SimDesign's results."""

import json

import numpy as np
import pytest

import twinsim
from twinsim.config import from_values
from twinsim.config.scripts import outline_of_study
from twinsim.errors import InputError

SCRIPT = """
library(SimDesign)
Design <- createDesign(N = c(5, 30), method = "plain")
Generate <- function(condition, fixed_objects) {
  Attach(condition)
  rnorm(N, fixed_objects$centre)
}
centre <- function(condition, dat, fixed_objects) {
  if (dat[1] > 3) stop("too large")
  c(mean = mean(dat), se = -1, odd = if (dat[1] < 1) NA else 1)
}
small <- function(condition, dat, fixed_objects) {
  AnalyseIf(N < 10, condition)
  max(dat)
}
Summarise <- function(condition, results, fixed_objects) {
  c(bias = bias(results$centre.mean, 2), se = mean(results$centre.se), columns = ncol(results))
}
res <- runSimulation(
  Design, c(200, 100), Generate, list(centre = centre, small = small), Summarise,
  fixed_objects = list(centre = 2), parallel = TRUE, filename = "mine"
)
library(notinstalled)
saveRDS(res, "after.rds")
"""


def test_summary_against_the_replicates_and_reuse(project, capfd):
    def run():
        found = twinsim.run(project / "s.R", store=project / "store", cores=1)
        return found, found.summary.set_index(["N", "measure"]), capfd.readouterr().err

    project.write("s.R", SCRIPT)
    results, summary, _ = run()
    assert results.about.grid == ["N", "method_value"]
    assert {path.name for path in project.folder.iterdir()} == {"s.R", "store"}
    for n, reps, columns in ((5, 200, 4), (30, 100, 3)):
        each = results.replicates.query(f"N == {n}")
        means, bias = each.loc[each["status"] == "ok", "centre.mean"], summary.loc[n, "bias"]
        assert (bias["reps"], len(each), bias["failed"]) == (reps, reps, reps - len(means))
        assert bias["value"] == pytest.approx(means.mean() - 2)
        assert bias["mcse"] == pytest.approx(means.sem(), rel=0.15)
        assert summary.loc[n].loc[["se", "columns"], "value"].tolist() == [-1, columns]
    assert set(results.messages["problem"]) == {"failed"}
    assert results.messages["message"].str.contains("NA.*centre.odd").any()

    project.edit("s.R", "centre.mean, 2)", "centre.mean, 1)")
    _, edited, said = run()
    assert "reuses its stored results" in said
    assert edited.loc[(5, "bias"), "value"] == pytest.approx(summary.loc[(5, "bias"), "value"] + 1)

    project.edit("s.R", "max(dat)", "min(dat)")
    _, redone, said = run()
    assert "reuses its stored results" not in said
    assert redone["value"].equals(edited["value"])  # The other analysis keeps its draws.

    project.edit("s.R", "list(centre = 2)", "list(centre = 2.5)")
    moved = run()[1]
    assert moved.loc[(30, "bias"), "value"] == pytest.approx(1.5, abs=0.1)


def test_results_of_any_form_and_all_of_a_condition_count(project):
    script = """
    Design <- SimDesign::createDesign(n = 1, weights = list(short = c(1, 2)))
    SimDesign::runSimulation(
      Design, 40,
      prepare = function(condition, fixed_objects) list(drawn = runif(1), read = scan("x.txt")),
      analyse = function(condition, dat, fixed_objects) {
        list(
          turn = condition$REPLICATION, text = letters[seq_len(condition$REPLICATION %% 3)],
          total = sum(condition$weights[[1]]) + fixed_objects$read, drawn = fixed_objects$drawn
        )
      },
      summarise = function(condition, results, fixed_objects) {
        of <- function(name) unlist(lapply(results, `[[`, name))
        list(
          turns = sum(of("turn")), b = sum(of("text") == "b"), total = mean(of("total")),
          same = all(of("drawn") == fixed_objects$drawn),
          table = matrix(1:2, 1, dimnames = list("r", c("x", "y")))
        )
      },
      control = list(include_replication_index = TRUE)
    )
    """

    def run():
        summary = twinsim.run(simdesign=project / "s.R", store=project / "store", cores=1).summary
        return dict(zip(summary["measure"], summary["value"], strict=True))

    project.write("s.R", script)
    project.write("x.txt", "10\n")
    expected = {"turns": 820, "b": 13, "total": 13, "same": 1, "table.r.x": 1, "table.r.y": 2}
    assert run() == expected
    project.edit("s.R", "c(1, 2)", "c(1, 3)")
    assert run()["total"] == 14


@pytest.mark.long
def test_the_workflow_replay_and_the_report(project):
    project.write("s.R", SCRIPT)
    project.write(
        "config.yaml", "studies:\n  s:\n    simdesign: s.R\n    x: N\n    figures: [performance]"
    )
    project.twinsim("run", "--cores", 2)
    alone = twinsim.run(simdesign=project / "s.R", cores=1).summary
    columns = ["value", "mcse", "failed"]
    np.testing.assert_allclose(project.table("s")[columns], alone[columns], rtol=1e-12)
    assert (project / "results/s/figures/performance.png").is_file()
    assert "This differs from SimDesign" in (project / "results/report.html").read_text(
        encoding="utf-8"
    )
    manifest = json.loads((project / "results/manifest.json").read_text(encoding="utf-8"))
    assert manifest["config"]["studies"]["s"]["simdesign"] == "s.R"
    messages = project.table("s", "messages")
    command = messages.loc[messages["message"].str.contains("too large"), "replay"].iloc[0]
    said = project.twinsim(*command.split()[1:], "--debug", typed="dat[1] > 3\nQ\n")
    assert "s.R, line 9: stop(" in said
    assert "mainsim" not in said
    assert "[1] TRUE" in said


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("if (FALSE) runSimulation()", "never calls runSimulation"),
        ("go(2)\ngo(1000)", "on lines 3 and 4"),
        ("lapply(2:3, go)", "in a loop on line 3"),
        ("go(0.5)", "needs `replications`"),
    ],
)
def test_a_script_that_is_not_one_simulation(project, call, message):
    go = "go <- function(n) runSimulation(replications = n, analyse = function(...) 1)"
    file = project.write("s.R", f"library(SimDesign)\n{go}\n{call}")
    with pytest.raises(InputError, match=rf"`studies.s.simdesign`.*{message}"):
        twinsim.run(simdesign=file, cores=1)


@pytest.mark.parametrize("key", [{"reps": 1000}, {"grid": {"n": [1]}}, {"measures": ["robust_sd"]}])
def test_keys_that_the_script_decides(project, key):
    with pytest.raises(InputError, match=rf"`studies.s.{next(iter(key))}`.*Remove it"):
        twinsim.run(simdesign=project.write("s.R", SCRIPT), **key)


def test_packages_are_read_from_the_script(project):
    project.write("helpers.R", "fit <- function(x) lme4::lmer(x)")
    script = """
    suppressMessages(library("SimDesign")); require(MASS) # library(commented)
    source("helpers.R")
    text <- "library(quoted) # a::b"
    wanted <- c("survival", 'boot')
    library(name, character.only = TRUE)
    res <- runSimulation(Design, 10, function(...) mvtnorm::rmvnorm(1), packages = wanted)
    library(ggplot2)
    """
    config = from_values({}, "s", {"simdesign": project.write("s.R", script)})
    expected = {"SimDesign", "MASS", "lme4", "survival", "boot", "mvtnorm"}
    study = config.studies["s"]
    assert {*study.r_packages, *outline_of_study(study).packages} == expected
