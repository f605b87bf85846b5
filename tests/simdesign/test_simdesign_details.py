"""Scripts that rest on a detail of SimDesign. Each value is the one that SimDesign 2.24 gives."""

import pytest

import twinsim
from twinsim.errors import CodeError, TwinsimError
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

pytestmark = pytest.mark.long

USUAL = """
library(SimDesign)
design <- createDesign(n = 5)
control <- list(include_replication_index = TRUE)
generate <- function(condition, fixed_objects) condition$REPLICATION
analyse <- function(condition, dat, fixed_objects) c(x = dat)
summarise <- function(condition, results, fixed_objects) colMeans(results)
prepare <- NULL
"""


def summary_of(project, changes):
    """Run the usual script of 10 replicates, with some of its parts replaced."""
    call = "runSimulation(design, 10, generate, analyse, summarise, prepare, control = control)"
    script = project.write("s.R", f"{USUAL}{changes}\n{call}\n")
    return twinsim.run(simdesign=script, store=project / "store", cores=1).summary


def values_by_row(summary, column):
    return {row: each["value"].tolist() for row, each in summary.groupby(column)}


def test_the_condition_has_simdesigns_names_positions_and_row_names(project):
    changes = """
    design <- data.frame(n = 5:7, `effect size` = 2, check.names = FALSE)[-1, ]
    analyse <- function(condition, dat, fixed_objects) {
      row <- as.integer(rownames(condition))
      c(effect = sum(condition$effect.size), third = condition[[3]], row = row, id = condition$ID)
    }
    """
    assert values_by_row(summary_of(project, changes), "n") == {6: [2, 6, 2, 1], 7: [2, 7, 3, 2]}


def test_which_replicates_fail_and_how_the_rest_are_stacked(project):
    changes = """
    design <- createDesign(form = c("try_generate", "try_analyse", "na", "nan", "frame"))
    control$allow_nan <- TRUE
    generate <- function(condition, fixed_objects) {
      is_bad <- condition$form == "try_generate" && condition$REPLICATION > 7
      try(if (is_bad) stop("bad draw") else condition$REPLICATION, silent = TRUE)
    }
    analyse <- function(condition, dat, fixed_objects) {
      switch(condition$form,
        try_generate = c(x = length(dat)),
        try_analyse = try(if (dat > 6) stop("no fit") else c(x = dat), silent = TRUE),
        na = c(x = if (dat > 5) NA_real_ else dat),
        nan = c(x = if (dat > 4) NaN else dat),
        frame = if (dat > 1) data.frame(y = 0, x = 8) else data.frame(x = 8, y = 0)
      )
    }
    summarise <- function(condition, results, fixed_objects) c(x = mean(results$x, na.rm = TRUE))
    """
    summary = summary_of(project, changes).set_index("form")
    # SimDesign reads `control$allow_na`, which R completes to `allow_nan`. So that keeps both.
    failed = {"try_generate": 3, "try_analyse": 4, "na": 0, "nan": 0, "frame": 0}
    values = {"try_generate": 1, "try_analyse": 3.5, "na": 3, "nan": 2.5, "frame": 8}
    assert summary["failed"].to_dict() == failed
    assert summary["value"].to_dict() == values


def test_lists_of_generators_and_of_analyses(project):
    changes = """
    design <- createDesign(form = c("logical", "na_beside_list"))
    generate <- list(
      first = function(condition, fixed_objects) 1,
      last = function(condition, fixed_objects) {
        GenerateIf(form == "logical", condition)
        2
      }
    )
    analyse <- list(
      a = function(condition, dat, fixed_objects) c(x = if (dat == 2) TRUE else NA_real_),
      b = function(condition, dat, fixed_objects) if (dat == 2) c(x = FALSE) else list(x = 7)
    )
    summarise <- function(condition, results, fixed_objects) {
      first <- results[[1]]
      c(length = length(results), a_is_na = is.na(first$a[[1]]), b = first$b[[1]])
    }
    """
    expected = {"logical": [10, 0, 0], "na_beside_list": [10, 1, 7]}
    assert values_by_row(summary_of(project, changes), "form") == expected


def test_an_analysis_draws_on_from_the_seed_of_its_replicate(project, session):
    changes = """
    generate <- function(condition, fixed_objects) {
      set.seed(condition$REPLICATION)
      runif(1)
    }
    analyse <- function(condition, dat, fixed_objects) c(first = dat, second = runif(1))
    """
    plain = "rowMeans(sapply(1:10, function(i) { set.seed(i); runif(2) }))"
    session.load(project.write("plain.R", f"means <- function() {plain}"))
    expected = session.call("call_once", project / "plain.R", "means", {}, 1)
    summary = summary_of(project, changes)
    assert summary["value"].tolist() == pytest.approx(list(expected), rel=1e-14)
    assert summary["warned"].sum() == 0


def test_variables_within_a_replicate_a_cache_and_a_table_of_one_row(project):
    changes = """
    cache <- new.env()
    truth <- function(n) if (is.null(cache$n)) cache$n <- 2 * n else cache$n
    calls <- 0
    prepare <- function(condition, fixed_objects) size <<- condition$n
    generate <- function(condition, fixed_objects) latest <<- runif(1)
    analyse <- function(condition, dat, fixed_objects) {
      calls <<- calls + 1
      c(is_same = latest == dat, truth = truth(condition$n))
    }
    summarise <- function(condition, results, fixed_objects) {
      gap <- mean(results$truth) - truth(size)
      data.frame(label = "text", same = mean(results$is_same), gap = sprintf("%.2f", gap))
    }
    """
    summary = summary_of(project, changes)
    assert summary.set_index("measure")["value"].to_dict() == {"same": 1, "gap": 0}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            "generate <- function(condition, fixed_objects) { set.seed(1); runif(1) }",
            "`Generate` in s.R sets the same seed",
        ),
        (
            "analyse <- function(condition, dat, fixed_objects) if (dat < 4) c(x = 1)",
            "replicate 3: Invalid object",
        ),
        (
            "i <- 0; analyse <- function(condition, dat, fixed_objects) c(x = i <<- i + 1)",
            "changes `i` as it runs",
        ),
        (
            """local({
              truth <- 0
              generate <<- function(condition, fixed_objects) truth <<- condition$n
              error_of <- function(x) mean(x) - truth
              summarise <<- function(condition, results, fixed_objects) error_of(results$x)
            })""",
            "`summarise` uses `truth`",
        ),
        (
            "row <- 0; prepare <- function(condition, fixed_objects) list(row = row <<- row + 1)",
            "changes `row`, and gives another result",
        ),
        (
            "k <- 0; summarise <- function(condition, results, fixed_objects) c(x = k <<- k + 1)",
            "changes `k`, and gives other values",
        ),
    ],
)
def test_a_script_that_would_give_a_wrong_number_is_refused(project, changes, message):
    with pytest.raises(TwinsimError, match=message):
        summary_of(project, changes)


def test_an_edited_summarise_cannot_use_what_the_replicates_changed(project):
    changes = """
    late <- 0
    analyse <- function(condition, dat, fixed_objects) {
      if (dat > 8) late <<- late + 1
      c(x = dat)
    }
    summarise <- function(condition, results, fixed_objects) c(x = VALUE)
    """
    plain = changes.replace("VALUE", "mean(results$x)")
    assert summary_of(project, plain)["value"].tolist() == [5.5]
    with pytest.raises(CodeError, match="`summarise` uses `late`"):
        summary_of(project, changes.replace("VALUE", "late"))


def test_a_simdesign_that_is_built_otherwise_is_refused(project):
    changing = "assignInNamespace('mainsim', function(...) 1, 'SimDesign')"
    with RSession(RSpec(("SimDesign",))) as session:
        session.load(project.write("change.R", f"library(SimDesign)\n{changing}"))
        with pytest.raises(CodeError, match=r"mainsim\(\) is missing or has changed"):
            session.load(project.write("s.R", USUAL), seed=1, loader="load_simdesign")
