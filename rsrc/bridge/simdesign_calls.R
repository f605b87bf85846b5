# Calls the functions of a captured SimDesign script with what SimDesign would give them.

most_numbers <- 100 # of a result, in the table of replicates; Summarise gets all of it
controls_used <- c(
  "allow_na", "allow_nan", "warnings_as_errors", "include_replication_index", "include_reps"
)

# The global functions that run_replicates() calls. `at` has the design's `row`, a `seed` for
# `prepare`, and the `replicates` of the job.
simdesign_entries <- function() list(.generate = generate_once, .analyse = analyse_once)

turn_in_job <- function() {
  run <- request_state$run
  if (is.null(run)) 1 else run$done + run$frame$.i
}

condition_at <- function(row) {
  design <- captured$call$design
  condition <- some_rows(c(list(ID = seq_len(nrow(design))), design), row)
  if ("ID" %in% names(design)) condition[[1]] <- NULL
  tibble <- if (inherits(design, "tbl_df")) c("tbl_df", "tbl")
  structure(condition, class = c(tibble, "data.frame"))
}

# The condition and its fixed objects. `prepare` has a seed of its own, and leaves the generator as
# it was, so it does not matter in which replicate it is first needed.
prepared <- function(at) {
  if (!identical(captured$prepared$row, at$row)) {
    found <- list(condition = condition_at(at$row), fixed_objects = captured$call$fixed_objects)
    if (is.function(captured$call$prepare)) {
      state <- globalenv()$.Random.seed
      run <- request_state$run
      request_state$run <- NULL
      on.exit({
        request_state$run <- run
        assign(".Random.seed", state, envir = globalenv())
      })
      start_stream(at$seed)
      made <- suppressMessages(suppressWarnings(call_as("prepare", captured$call$prepare, found)))
      found["fixed_objects"] <- list(made)
    }
    captured$prepared <- list(row = at$row, arguments = found)
  }
  captured$prepared$arguments
}

arguments_in_turn <- function(at) {
  arguments <- prepared(at)
  if (is_set("include_replication_index") || is_set("include_reps")) {
    arguments$condition$REPLICATION <- as.integer(at$replicates[turn_in_job()] + 1)
  }
  arguments
}

is_set <- function(option) isTRUE(captured$call$control[[option]])

# Under its own name, so that a message reads "Error in Analyse(condition = condition, ...)".
call_as <- function(name, f, arguments) {
  call <- call_by_names(name, names(arguments))
  eval(call, arguments, list2env(structure(list(f), names = name), parent = globalenv()))
}

# A list of the result, or NULL if GenerateIf() or AnalyseIf() rules the function out.
call_unless_skipped <- function(name, f, arguments, may_skip) {
  if (!may_skip && !is_set("warnings_as_errors")) {
    return(list(call_as(name, f, arguments)))
  }
  on_error <- function(error) {
    skipped <- grepl("(ANALYSE|GENERATE)IF RAISED ERROR", conditionMessage(error)[1])
    if (skipped) invokeRestart("twinsim_skip")
  }
  on_warning <- function(warning) {
    if (is_set("warnings_as_errors")) stop(conditionMessage(warning), call. = FALSE)
  }
  withRestarts(
    withCallingHandlers(list(call_as(name, f, arguments)), error = on_error, warning = on_warning),
    twinsim_skip = function() NULL
  )
}

generate_once <- function(at) {
  functions <- captured$call$generate
  several <- length(functions) > 1
  for (name in names(functions)) {
    made <- call_unless_skipped(name, functions[[name]], arguments_in_turn(at), several)
    if (!is.null(made)) {
      return(made[[1]])
    }
  }
  stop("GenerateIf() rules out every function under `generate`", call. = FALSE)
}

# Returns the result's numbers. The result itself is put by for take_returned().
analyse_once <- function(at, data = NULL) {
  name <- names(captured$call$analyse)[at$analysis]
  arguments <- append(arguments_in_turn(at), list(dat = data), 1)
  made <- call_unless_skipped(name, captured$call$analyse[[name]], arguments, captured$call$several)
  if (is.null(made)) {
    return(NULL)
  }
  result <- made[[1]]
  if (!is.list(result) || (captured$call$several && is_row(result))) refuse_missing(unlist(result))
  captured$returned[[turn_in_job()]] <- serialize(result, NULL, xdr = FALSE, version = 2)
  numbers <- named_numbers(result)
  if (length(numbers) > most_numbers) numbers[seq_len(most_numbers)] else numbers
}

# Where SimDesign would draw again, the replicate has failed.
refuse_missing <- function(values) {
  if (!anyNA(values)) {
    return()
  }
  is_nan <- if (is.double(values)) is.nan(values) else logical(length(values))
  refused <- (is_nan & !is_set("allow_nan")) | (is.na(values) & !is_nan & !is_set("allow_na"))
  if (any(refused)) {
    which <- if (!is.null(names(values))) paste(" for", toString(names(values)[refused], 200))
    stop("returned ", if (all(is_nan[refused])) "NaN" else "NA", which, call. = FALSE)
  }
}

take_returned <- function() {
  on.exit(captured$returned <- list())
  as.list(captured$returned)
}

is_row <- function(x) if (is.data.frame(x)) nrow(x) == 1 else is.atomic(x)

# One replicate's result, from those of its analyses.
combined <- function(parts) {
  if (!captured$call$several) {
    return(unserialize(parts[[1]]))
  }
  names(parts) <- captured$call$prefixes
  parts <- lapply(parts[lengths(parts) > 0], unserialize)
  if (all(vapply(parts, is_row, NA))) unlist(parts) else parts
}

# `results` as Summarise expects it: a data frame if each replicate gave one row, a vector if each
# gave one unnamed value, and otherwise a list.
as_results <- function(each) {
  first <- each[[1]]
  if (!all(vapply(each, is_row, NA)) || any(lengths(each) != length(first))) {
    return(each)
  }
  if (is.data.frame(first)) {
    columns <- lapply(seq_along(first), function(j) do.call(c, unname(lapply(each, .subset2, j))))
    return(list2DF(structure(columns, names = names(first))))
  }
  if (length(first) == 1 && is.null(names(first))) {
    return(unlist(each, use.names = FALSE))
  }
  cells <- matrix(unlist(each, use.names = FALSE), length(each), byrow = TRUE)
  as.data.frame(structure(cells, dimnames = list(NULL, names(first))))
}

# `returned` has, for each replicate that did not fail, the serialized result of each analysis.
simdesign_summary <- function(path, at, returned, seed, count) {
  script(path)
  each <- lapply(returned, combined)
  summarise <- captured$call$summarise
  if (!is.function(summarise)) {
    each <- lapply(each, named_numbers)
    labels <- unique(unlist(lapply(each, names)))
    each <- lapply(each, function(numbers) structure(numbers[labels], names = labels))
    summarise <- function(condition, results, fixed_objects) colMeans(results)
  }
  results <- as_results(each)
  arguments <- prepared(at)
  measure <- function(rows) {
    some <- if (is.data.frame(results)) some_rows(results, rows) else results[rows]
    named_numbers(call_as("Summarise", summarise, append(arguments, list(results = some), 1)))
  }
  with_bootstrap(measure, length(each), seed, count)
}

# Of `generate`, of one analysis or, given a `row`, of a condition and its fixed objects.
simdesign_fingerprint <- function(path, at, folders) {
  script(path)
  call <- captured$call
  if (is.null(at$row)) {
    functions <- if (is.null(at$analysis)) call$generate else call$analyse[at$analysis]
    value <- list(functions, vapply(controls_used, is_set, NA), call$several)
    fixed <- if (!is.function(call$prepare)) call$fixed_objects
  } else {
    value <- prepared(at)$condition
    # A row's number changes when another row is added, so it counts only if some code may read it.
    if (!at$counts_id && !"ID" %in% names(call$design)) value$ID <- NULL
    fixed <- if (is.function(call$prepare)) prepared(at)$fixed_objects
  }
  # fingerprint() follows global names. The entries are no part of the user's code.
  rm(list = names(simdesign_entries()), envir = globalenv())
  list2env(list(.captured = value, .fixed_objects = fixed), globalenv())
  on.exit({
    rm(".captured", ".fixed_objects", envir = globalenv())
    list2env(simdesign_entries(), globalenv())
  })
  fingerprint(path, c(".captured", ".fixed_objects"), NULL, folders)
}

# Makes the call that capture_call() saved into one of the user's function, in a session that has
# the script's objects and does not run its simulation.
prepare_debugging <- function(file) {
  call <- readRDS(file)
  at <- call$arguments$at
  at$replicates <- at$replicates[length(at$replicates)]
  arguments <- arguments_in_turn(at)
  if (is.null(at$analysis)) {
    applies <- function(f) {
      !is.null(tryCatch(call_unless_skipped("Generate", f, arguments, TRUE), error = identity))
    }
    f <- Find(applies, captured$call$generate, nomatch = captured$call$generate[[1]])
  } else {
    f <- captured$call$analyse[[at$analysis]]
    arguments["dat"] <- list(call$arguments$data)
  }
  objects <- mget(setdiff(global_names(), names(simdesign_entries())), globalenv())
  state <- list(objects = c(objects, .debugged = f), packages = rev(.packages()))
  path <- paste0(file, ".R")
  writeLines(deparse(quote(local({
    state <- readRDS(Sys.getenv("TWINSIM_CALL"))$state
    for (package in state$packages) library(package, character.only = TRUE)
    list2env(state$objects, globalenv())
  }))), path)
  debugged <- list(path = path, name = ".debugged", arguments = arguments, seed = call$seed)
  saveRDS(c(debugged, list(state = state)), file)
}
