# All that twinsim knows of SimDesign's insides.
#
# runSimulation() calls the unexported Analysis() for each row of the design. That calls `prepare`,
# then the unexported mainsim() for each replicate, and then `summarise` on the stacked results.
# twinsim runs each of these steps apart from the others. It does so with a copy of the outer
# function, in which the name of the inner one leads to a stand-in.

# These controls only save, log or limit SimDesign's own run.
controls_left_out <- c(
  "save_seeds", "store_Random.seeds", "store_warning_seeds", "logging", "max_time", "max_RAM"
)

# Returns the functions of SimDesign that twinsim calls, or stops if they are built otherwise.
simdesign_insides <- function(home = asNamespace("SimDesign")) {
  needs <- list(
    runSimulation = list(calls = "Analysis", takes = c("max_errors", "resume", "save", "verbose")),
    Analysis = list(calls = "mainsim", takes = c(
      "Functions", "condition", "replications", "fixed_objects", "seed", "summarise_asis"
    )),
    mainsim = list(takes = c("index", "condition", "generate", "fixed_objects", "max_errors")),
    sim_results_check = list(takes = "sim_results")
  )
  for (name in names(needs)) {
    f <- home[[name]]
    fits <- is.function(f) && all(needs[[name]]$takes %in% names(formals(f))) &&
      all(needs[[name]]$calls %in% all.names(body(f)))
    if (!fits) refuse_simdesign_version(name)
  }
  mget(names(needs), home)
}

refuse_simdesign_version <- function(name) {
  stop(
    "twinsim cannot run scripts with SimDesign ", getNamespaceVersion("SimDesign"), ", whose ",
    name, "() is missing or has changed. Use SimDesign 2.24, or a newer twinsim.",
    call. = FALSE
  )
}

with_stand_in <- function(f, ...) {
  environment(f) <- list2env(list(...), parent = environment(f))
  f
}

# Returns, for each row of the design, the arguments that runSimulation() gives to Analysis().
# `arguments` are those of runSimulation() that decide the results.
simdesign_rows <- function(insides, arguments, count) {
  arguments$control <- arguments$control[!names(arguments$control) %in% controls_left_out]
  # SimDesign gives up at the first error, where it would otherwise draw again.
  own <- list(max_errors = 1L, resume = FALSE, save = FALSE, verbose = FALSE)
  rows <- vector("list", count)
  done <- 0
  callCC(function(leave) {
    note_row <- function(...) {
      done <<- done + 1
      rows[[done]] <<- list(...)
      if (done == count) leave(rows)
      list()
    }
    runSimulation <- with_stand_in(insides$runSimulation, Analysis = note_row)
    call_as("runSimulation", runSimulation, c(arguments, own))
    refuse_simdesign_version("runSimulation")
  })
}

# Runs Analysis() on one of those rows, with a stand-in for mainsim(). The run must end by a jump.
analysis_with <- function(insides, row, mainsim) {
  row["seed"] <- list(NULL)
  call_as("Analysis", with_stand_in(insides$Analysis, mainsim = mainsim), row)
  refuse_simdesign_version("Analysis")
}

# Runs `prepare` for a row. Returns its `condition` and `fixed_objects`, and two functions of a
# replicate's number: `replicate` is SimDesign's whole replicate, and `generate` gives its data.
simdesign_prepare <- function(insides, row) {
  callCC(function(leave) {
    analysis_with(insides, row, function(index, ...) {
      given <- list(...)
      data_only <- function(index) {
        callCC(function(leave) {
          given$analyse <- function(condition, dat, fixed_objects) leave(dat)
          call_as("mainsim", insides$mainsim, c(list(index = index), given))
        })
      }
      leave(list(
        condition = given[["condition"]], fixed_objects = given[["fixed_objects"]],
        replicate = function(index) insides$mainsim(index, ...), generate = data_only
      ))
    })
  })
}

# Returns SimDesign's reason if an error of mainsim() means that it would have drawn again. Any
# other error ends a simulation in SimDesign, and gives NULL.
reason_to_redraw <- function(error) {
  message <- conditionMessage(error)
  heading <- "^Row .*? terminated because it had 1 consecutive errors.*?Last error message was:"
  if (grepl(heading, message)) trimws(gsub("\\s+", " ", sub(heading, "", message)))
}

# SimDesign attaches its timings to each result, but a stored replicate must be reproducible.
without_timings <- function(result) {
  if (!is.null(attr(result, "generate_analyse_time"))) {
    attr(result, "generate_analyse_time") <- c(NA_real_, NA_real_)
  }
  result
}

# Returns what SimDesign gives `summarise` as `results`, when its replicates have returned `each`.
simdesign_results <- function(insides, row, each) {
  row$prepare <- NULL
  row$replications <- length(each)
  row$summarise_asis <- FALSE
  callCC(function(leave) {
    row$Functions$summarise <- function(condition, results, fixed_objects) leave(results)
    analysis_with(insides, row, function(index, ...) each[[index]])
  })
}

# Returns the values that SimDesign reads from a table of one row, which `summarise` has returned.
# Text that spells no number is left out.
simdesign_values <- function(insides, table) {
  values <- suppressWarnings(insides$sim_results_check(table))
  is_text <- if (is.matrix(table)) is.character(table) else vapply(table, is.character, NA)
  values[!is.na(values) | !is_text]
}
