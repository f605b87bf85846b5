"""An ordinary R script runs as a study with no edit, and its own loop never does."""

import numpy as np
import pytest

import twinsim
from twinsim.errors import CodeError, InputError

FUNCTIONS = """
b0 <- 1
make_data <- function(N, b1) data.frame(x = seq_len(N), y = b0 + b1 * seq_len(N))
analyse <- function(d, i) {
  slope <- unname(coef(lm(y ~ x, d))[2])
  data.frame(i = i, model = c("plain", "shifted"), b = slope + c(0, i), b_se = nrow(d))
}
one_run <- function(i) analyse(make_data(10, 0.4), i)
"""
CONFIG = {
    "draw": "make_data",
    "truth": "b1",
    "grid": {"N": [5, 8], "b1": 0.4},
    "methods": {
        "analyse": {
            "args": {"d": "data", "i": "replicate"},
            "by": "model",
            "outputs": {"estimate": "b", "se": "b_se"},
        }
    },
}
LOOPS = {
    "for": "res <- list()\nfor (i in 1:1e4) { res[[i]] <- one_run(i); saveRDS(res, 'out.rds') }",
    "mclapply": "for (k in 1:2) saveRDS(parallel::mclapply(1:100, one_run), 'out.rds')",
    "cluster": "cl <- parallel::makeCluster(0)\nparallel::clusterExport(cl, 'one_run')\n"
    "res <- parallel::parLapply(cl, 1:9, one_run)",
    "a list of functions": "todo <- list(a = one_run)\nres <- lapply(1:100, todo$a)",
    "a built name": "f <- paste0('one', '_run')\ntry(do.call(f, list(1)))",
    "a sourced file": "source('loop.R')",
}


def run(project, code, reps=6, **config):
    return twinsim.run(script=project.write("run.R", code), reps=reps, cores=1, **config)


def values(results, measure, **labels):
    rows = results.summary[results.summary.measure == measure]
    for column, label in labels.items():
        rows = rows[rows[column] == label]
    return rows.value.tolist()


@pytest.mark.parametrize("loop", LOOPS)
def test_the_loop_and_what_follows_it_never_run(project, loop):
    project.write("loop.R", "for (i in 1:1e4) one_run(i)\nsaveRDS(1, 'out.rds')")
    results = run(project, f"{FUNCTIONS}{LOOPS[loop]}\nb0 <- NA\nsaveRDS(1, 'out.rds')", **CONFIG)
    assert values(results, "bias", method="plain") == pytest.approx([0, 0], abs=1e-12)
    assert values(results, "bias", method="shifted") == pytest.approx([3.5, 3.5])
    assert values(results, "model_se", method="plain") == pytest.approx([5, 8])
    assert not (project / "out.rds").exists()


def test_a_function_that_is_defined_after_a_first_call_is_found(project):
    code = """
        make <- function() 1:3
        demo <- make()
        write(demo, "out.txt")
        k <- 10
        m <- function(data) sum(data) + k
    """
    assert values(run(project, code, draw="make", methods=["m"]), "mean") == [16]
    assert not (project / "out.txt").exists()


GLOBALS = """
n <- 4
half <- n / 2
shift <- 100
helper <- function() n + shift
sim <- function(k) c(sum = helper() + k + sum(dat), i = i)
halved <- function() half
for (shift in 1:2) for (i in 1:9) { dat <- draw(); sim(1); halved() }
"""


def test_the_config_sets_the_globals_that_the_loop_would(project):
    args = {"k": 1000, "dat": "data", "i": "replicate"}
    code = f"draw <- function() c(10, 20)\n{GLOBALS}"
    results = run(project, code, grid={"n": [1, 2], "shift": 5}, methods={"sim": {"args": args}})
    assert values(results, "sum") == [1036, 1037]
    assert "i" not in set(results.summary.measure)


def test_a_global_that_would_be_out_of_date_is_not_used(project):
    with pytest.raises(CodeError, match=r"(?s)'half' not found.*config changes.*half"):
        run(project, GLOBALS, grid={"n": [1, 2]}, methods=["halved"])
    assert values(run(project, GLOBALS, params={"n": 4}, methods=["halved"]), "mean") == [2]


def test_a_global_that_the_loop_sets_does_not_keep_an_earlier_value(project):
    code = "dat <- 1\nm <- function() dat\nfor (i in 1:9) { dat <- rnorm(1); m() }"
    with pytest.raises(CodeError, match=r"(?s)'dat' not found.*not set: .*dat"):
        run(project, code, methods=["m"])


def test_no_method_finds_a_global_that_was_set_for_another_function(project):
    code = """
        draw <- function() rnorm(1)
        a <- function() dat
        b <- function() dat
        for (i in 1:9) { dat <- draw(); a(); b() }
    """
    with pytest.raises(CodeError, match=r"(?s)`b`.*'dat' not found"):
        run(project, code, methods={"a": {"args": {"dat": "data"}}, "b": None})
    with pytest.raises(InputError, match="sets `dat` with `<<-`"):
        run(project, code.replace("rnorm(1)", "dat <<- rnorm(1)"), methods=["a"])


def test_a_seed_by_replicate_gives_the_scripts_own_numbers(project, session):
    code = "sim <- function(i, n) { set.seed(i); list(i, mean(rnorm(n))) }\nN <- 7"
    options = {"args": {"i": "replicate", "n": "N"}, "outputs": {"estimate": 2}}
    results = run(project, code, reps=40, methods={"sim": options})
    session.load(
        project.write("own.R", f"{code}\nown <- function() sapply(1:40, \\(i) sim(i, N)[[2]])")
    )
    own = session.call("call_script", project / "own.R", "own")
    np.testing.assert_array_equal(results.replicates.estimate, own)


def test_only_an_edited_method_runs_again_and_a_global_in_args_counts(project, capsys):
    code = "K <- 1\na <- function(k) k\nb <- function() 2\nfor (i in 1:3) c(a(K), b())"
    config = {"methods": {"a": {"args": {"k": "K"}}, "b": None}, "store": project / "store"}
    run(project, code, **config)
    capsys.readouterr()
    assert values(run(project, code.replace("K <- 1", "K <- 5"), **config), "mean") == [5, 2]
    said = capsys.readouterr().err
    assert "`a`" in said
    assert "`b`" not in said


def test_r_folder_is_where_paths_start_and_replaces_setwd(project):
    project.write("R/helpers.R", "m <- function() scan('k.txt', quiet = TRUE)")
    project.write("k.txt", "3\n")
    script = project.write("code/run.R", "setwd('C:/Users/me')\nsource('R/helpers.R')")
    with pytest.raises(CodeError, match="r_folder"):
        twinsim.run(script=script, methods=["m"], reps=2, cores=1)
    results = twinsim.run(script=script, methods=["m"], reps=2, cores=1, r_folder=project.folder)
    assert values(results, "mean") == [3]


def test_a_script_gets_its_arguments_and_the_files_that_it_takes_for_granted(project):
    project.write("helpers.R", "halve <- function(x) x / 2")
    code = """
    given <- as.numeric(commandArgs(trailingOnly = TRUE))
    pair <- function() list(given[1], given[2])
    m <- function(first) halve(first)
    m(pair()[[1]])
    """
    methods = {"m": {"args": {"first": "data[[2]]"}}}
    config = {"source": "helpers.R", "draw": "pair", "methods": methods}
    store = project / "store"
    for last in (10, 30):
        results = run(project, code, script_args=[4, last], store=store, **config)
        assert list(values(results, "mean")) == [last / 2]


@pytest.mark.long
def test_a_script_gets_the_functions_of_the_package_that_it_lives_in(project):
    project.write("DESCRIPTION", "Package: paper\nVersion: 1.0\n")
    project.write("NAMESPACE", "")
    for answer in (1, 2):
        project.write("R/m.R", f"m <- function() helper()\nhelper <- function() {answer}")
        config = {"source": ".", "methods": ["m"], "store": project / "store"}
        results = run(project, "replicate(1e9, m())", **config)
        assert list(values(results, "mean")) == [answer]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"draw": "make_dat"}, "Did you mean `make_data`"),
        ({"methods": ["fit"]}, "make_data, analyse, one_run"),
        ({"methods": {}}, "make its body a function"),
        ({"truth": "b2"}, "truth.*`b2`"),
        ({"methods": {"analyse": {"args": {"dd": "data"}}}}, "`dd`.*no argument"),
        ({"methods": {"analyse": {"args": {"d": "data", "i": "j"}}}}, "asks for `j`"),
        ({"methods": {"analyse": CONFIG["methods"]["analyse"] | {"by": "mdl"}}}, "`mdl`.*`model`"),
        ({"methods": {"analyse": CONFIG["methods"]["analyse"] | {"by": []}}}, "2 rows.*`by`"),
    ],
)
def test_a_wrong_name_is_refused_with_those_that_there_are(project, change, words):
    with pytest.raises((InputError, CodeError), match=f"(?s){words}"):
        run(project, f"{FUNCTIONS}saveRDS(one_run(1), 'out.rds')", **CONFIG | change)
    assert not (project / "out.rds").exists()


def test_from_a_first_config_to_a_report_and_a_replay(project):
    code = f"library(stats)\n# caf\xe9\n{FUNCTIONS}{LOOPS['for']}"
    (project / "run.R").write_bytes(code.encode("latin-1"))
    project.twinsim("new", "--from", "run.R")
    project.edit(
        "config.yaml", "# one_run: {args: {i: i}}", "one_run: {args: {i: replicate}, by: model}"
    )
    project.edit("config.yaml", "reps: 100", "reps: 4\n    figures: []")
    project.twinsim("run")
    summary = project.table("run")
    assert summary.query("measure == 'b'").value.tolist() == pytest.approx([0.4, 2.9])
    assert set(summary.measure) == {"b", "b_se"}
    assert (project / "results/report.html").exists()
    assert "3.4" in project.twinsim("replay", "run", "--replicate", 2, "--method", "shifted")
    assert "exists" in project.twinsim("new", "--from", "run.R", status=2)
