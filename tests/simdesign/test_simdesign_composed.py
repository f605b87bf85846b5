"""Random scripts give `Summarise` the same objects in twinsim as in SimDesign, on the same draws.

Each script numbers its draws. twinsim gives each replicate the draw of its own number. SimDesign
takes them one after another, so where it draws again after a failure, it moves on to twinsim's next
replicate. The rows of a design differ in what their analyses return and in how they fail, so that
one script tries many forms.
"""

import random
import subprocess

import pytest

import twinsim
from twinsim.r.environment import RSpec, ensure

pytestmark = pytest.mark.long

ROWS, REPLICATIONS = 8, 12

DESIGNS = [
    "createDesign(case = cases, n = 3)",
    "createDesign(case = cases, `effect size` = 0.5, shape = factor('flat'), tibble = FALSE)",
    "createDesign(case = c(0, cases), weights = list(c(1, 2)), subset = case > 0)",
    "expand.grid(case = c(0, cases), method = 'a')[-1, ]",
    "data.frame(case = cases, ID = rev(cases), day = as.Date('2020-01-01'), gap = NA)",
    "data.frame(case = cases, row.names = letters[cases])",
    "tibble(case = cases, `2nd` = TRUE, sigma = list(diag(2)))",
]
# Of `u`, four uniform numbers, and of `extra`, a draw that follows from the script's seed.
RESULTS = [
    "u[2]",
    "u[2:3]",
    "c(a = u[2], b = extra)",
    "c(rejects = u[2] < 0.5)",
    "c(count = as.integer(10 * u[2]))",
    "if (u[2] < 0.5) c(a = 1, b = 2) else c(b = 3, a = 4)",
    "if (u[2] < 0.5) c(a = TRUE) else c(a = u[3])",
    "data.frame(a = u[2], b = 1L)",
    "data.frame(a = u[2], group = factor(if (u[3] < 0.5) 'x' else 'y'))",
    "if (u[2] < 0.5) data.frame(a = 1, b = 2) else data.frame(b = 3, a = 4)",
    "tibble(a = u[2], rejects = u[3] < 0.5)",
    "data.frame(term = c('x', 'y'), estimate = u[2:3])",
    "list(a = u[2], table = matrix(u, 2), text = 'x', nothing = NULL)",
    "list(u[2], list(deep = extra))",
    "list(condition = condition, dat = dat, fixed = fixed_objects, left = left_by_generate)",
]
# In a list of analyses, SimDesign would turn all numbers into text, and then refuse them.
RESULTS_IF_ALONE = [*RESULTS, "data.frame(a = u[2], text = 't')"]
# What some replicates do to their `result`.
MISHAPS = [
    "NULL",
    "stop('no fit')",
    "result <- try(stop('caught'), silent = TRUE)",
    "try(stop('harmless'), silent = TRUE)",
    "warning('doubtful')",
    "result[[1]] <- NA",
    "result[[1]] <- NaN",
    "result[[1]] <- Inf",
]
BAD_DRAWS = ["NULL", "stop('bad draw')", "return(try(stop('bad'), TRUE))", "warning('odd draw')"]
SWITCHES = ["allow_na", "allow_nan", "warnings_as_errors", "try_all_analyse", "useAnalyseHandler"]

COMMON = """
library(SimDesign)
tibble <- getExportedValue("dplyr", "tibble") # It comes with SimDesign.
program <- if (exists("in_simdesign")) "simdesign" else "twinsim"
cases <- seq_len({rows})
used <- integer({rows})
left_by_generate <- NULL
set.seed({number})
uniforms <- array(runif(4 * {rows} * {replications}), c(4, {rows}, {replications}))
draw <- function(condition) {{
  case <- condition$case
  if (program == "simdesign") {{
    turn <- used[case] <<- used[case] + 1
    stopifnot(turn <= {replications})
  }} else {{ # SimDesign's own frame has the number where `condition` lacks it.
    turn <- if ({is_seeded}) condition$REPLICATION else dynGet("index")
  }}
  if ({is_seeded}) {{
    set.seed(100 * case + turn)
    return(runif(4))
  }}
  uniforms[, case, turn]
}}
most <- integer({rows})
Summarise <- function(condition, results, fixed_objects) {{
  # twinsim also calls it on a few replicates beforehand, and on resamples afterwards.
  if (NROW(results) > most[condition$case]) {{
    most[condition$case] <<- NROW(results)
    saveRDS(list(condition, results, fixed_objects), paste0(program, condition$case))
  }}
  c(count = NROW(results))
}}
"""

# Timings, which SimDesign attaches to each result, differ between any two runs.
COMPARE = """
untimed <- function(x) {
  if (is.list(x) && !is.data.frame(x)) x[] <- lapply(x, untimed)
  if (!is.null(x)) attr(x, "generate_analyse_time") <- NULL
  x
}
in_simdesign <- TRUE
for (folder in commandArgs(TRUE)) {
  setwd(folder)
  source("s.R")
  for (case in cases) {
    ours <- untimed(readRDS(paste0("twinsim", case)))
    theirs <- untimed(readRDS(paste0("simdesign", case)))
    writeLines(if (identical(ours, theirs)) "same" else paste(folder, "differs in row", case))
  }
}
"""


def by_case(rng, choices):
    return f"switch(condition$case, {', '.join(rng.choices(choices, k=ROWS))})"


def generator(rng, first="NULL", data="draw(condition)"):
    return f"""function(condition, fixed_objects) {{
      {first}
      u <- left_by_generate <<- {data}
      if (u[4] < 0.15) {by_case(rng, BAD_DRAWS)}
      u
    }}"""


def analysis(rng, results, is_seeded, data, first="NULL"):
    return f"""function(condition, dat, fixed_objects) {{
      {first}
      u <- {data}
      stopifnot(is.numeric(u))
      if ("REPLICATION" %in% names(condition)) condition$REPLICATION <- 0L # Redraws shift it.
      extra <- {"rnorm(1)" if is_seeded else "0"}
      result <- {by_case(rng, results)}
      # rename
      if (u[1] < {rng.uniform(0.1, 0.3)}) {by_case(rng, MISHAPS)}
      result
    }}"""


def listed(rng, functions):
    if rng.random() < 0.7:
        return f"list({', '.join(f'f{i} = {f}' for i, f in enumerate(functions))})"
    # With no names for the functions, SimDesign needs their results to have different names.
    rename = "names(result) <- paste0(names(result), {}, seq_along(result))"
    renaming = [f.replace("# rename", rename.format(i)) for i, f in enumerate(functions)]
    return f"list({', '.join(renaming)})"


def composed(number):
    """Return a script. The forms with few choices take turns, so a few scripts have them all."""
    rng = random.Random(number)
    is_seeded = number % 2 == 0
    generators, analyses = ["one", "list", "none"][number % 3], [1, 3, 2, 1, 3][number % 5]
    control = {name: rng.choice(["TRUE", "FALSE"]) for name in rng.sample(SWITCHES, 3)}
    if is_seeded:
        control[rng.choice(["include_replication_index", "include_reps"])] = "TRUE"
    arguments = {
        "design": DESIGNS[number % len(DESIGNS)],
        "replications": f"if (program == 'twinsim') {REPLICATIONS} else scan('counts')",
        "summarise": "Summarise",
        "control": f"list({', '.join(f'{name} = {value}' for name, value in control.items())})",
        "fixed_objects": rng.choice(["NULL", "list(k = 2)", "quote(a + b)"]),
        "prepare": rng.choice(["NULL", "function(condition, fixed_objects) list(condition)"]),
    }
    if generators == "one":
        arguments["generate"] = generator(rng)
    elif generators == "list":
        later = generator(rng, "GenerateIf(case > 4, condition)", "rev(left_by_generate)")
        arguments["generate"] = listed(rng, [generator(rng), later])
    data = "left_by_generate <<- draw(condition)" if generators == "none" else "dat"
    is_list = analyses > 1 or number % 5 == 3
    functions = [analysis(rng, RESULTS if is_list else RESULTS_IF_ALONE, is_seeded, data)]
    for skipped in range(2, analyses + 1):
        first = f"AnalyseIf(case %% {skipped} > 0, condition)"
        functions.append(analysis(rng, RESULTS, is_seeded, "left_by_generate", first))
    arguments["analyse"] = listed(rng, functions) if is_list else functions[0]
    call = ",\n".join(f"{name} = {value}" for name, value in arguments.items())
    common = COMMON.format(
        number=number, rows=ROWS, replications=REPLICATIONS, is_seeded=str(is_seeded).upper()
    )
    return f"{common}\nrunSimulation({call}, save = FALSE, store_results = FALSE)\n"


@pytest.mark.parametrize("numbers", [range(10), range(10, 20)], ids=str)
def test_what_summarise_gets_against_simdesign(project, numbers):
    folders, failed = [], 0
    for number in numbers:
        script = project.write(f"{number}/s.R", composed(number))
        summary = twinsim.run(simdesign=script, cores=1).summary.sort_values("case")
        counts = REPLICATIONS - summary["failed"]
        assert counts.tolist() == summary["value"].tolist()
        project.write(f"{number}/counts", " ".join(map(str, counts)) + "\n")
        folders.append(script.parent)
        failed += summary["failed"].sum()
    rscript = ensure(RSpec(("SimDesign",))).with_name("Rscript")
    command = [rscript, project.write("compare.R", COMPARE), *folders]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["same"] * ROWS * len(folders), done.stdout + done.stderr
    assert failed > 0
