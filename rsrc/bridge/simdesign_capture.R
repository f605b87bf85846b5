# Runs a SimDesign script up to its call of runSimulation(), and keeps that call's arguments.

captured <- list2env(list(returned = list()))

# Returns what Python must know of the study, or a `problem`.
load_simdesign <- function(path, text, seed) {
  watch_simdesign()
  captured$call <- captured$prepared <- captured$problem <- NULL
  captured$listening <- TRUE
  on.exit(captured$listening <- FALSE)
  last <- 0
  load_script(path, text, seed, function(statement) {
    if (captured$listening) {
      last <<- last + 1
      withRestarts(eval(statement, globalenv()), twinsim_captured = function() NULL)
    }
  })
  statements <- in_use$script$statements
  in_use$script$statements <- statements[seq_len(last)]
  list2env(simdesign_entries(), globalenv())
  problem <- c(captured$problem, problem_with_calls(statements, last), problem_with_arguments())
  if (length(problem)) {
    return(list(problem = problem[1]))
  }
  list(
    columns = lapply(captured$call$design, function(column) as.list(labels_of(column))),
    replications = as.list(rep_len(captured$call$replications, nrow(captured$call$design))),
    analyses = as.list(names(captured$call$analyse)),
    has_generate = length(captured$call$generate) > 0,
    has_summarise = is.function(captured$call$summarise)
  )
}

watch_simdesign <- function() {
  if (isTRUE(captured$watching)) {
    return()
  }
  home <- loadNamespace("SimDesign")
  prepend_to_base("runSimulation", as.call(list(capture_simulation, quote(environment()))), home)
  mends <- c(
    SimSolve = "Write the study for twinsim, and use `solve`",
    runArraySimulation = "Call runSimulation(), and run twinsim with `--profile slurm`"
  )
  for (name in intersect(names(mends), names(home))) {
    problem <- sprintf("calls %s(), which twinsim does not take over. %s", name, mends[[name]])
    prepend_to_base(name, as.call(list(stop_listening, problem)), home)
  }
  captured$watching <- TRUE
}

stop_listening <- function(problem = NULL) {
  if (isTRUE(captured$listening)) {
    captured$listening <- FALSE
    captured$problem <- problem
    invokeRestart("twinsim_captured")
  }
}

capture_simulation <- function(frame) {
  if (!isTRUE(captured$listening)) {
    return()
  }
  given <- function(name) {
    if (name %in% names(frame) && !eval(call("missing", as.name(name)), frame)) frame[[name]]
  }
  wanted <- c("design", "replications", "generate", "analyse", "summarise", "prepare")
  call <- sapply(c(wanted, "fixed_objects", "control", "packages"), given, simplify = FALSE)
  for (package in call$packages) library(package, character.only = TRUE)
  if (is.null(call$design)) call$design <- data.frame(row.names = 1L)
  call$several <- is.list(call$analyse)
  call$prefixes <- if (call$several) names(call$analyse)
  call$generate <- as_named_functions(call$generate, "Generate")
  call$analyse <- as_named_functions(call$analyse, "Analyse")
  captured$call <- call
  captured$callers <- vapply(sys.calls(), call_name, "")
  stop_listening()
}

as_named_functions <- function(functions, usual) {
  if (!is.list(functions)) {
    return(if (is.function(functions)) structure(list(functions), names = usual))
  }
  labels <- if (is.null(names(functions))) character(length(functions)) else names(functions)
  labels[!nzchar(labels)] <- paste0(usual, which(!nzchar(labels)))
  structure(functions, names = make.unique(labels))
}

# Running only the first of several simulations would pass it off as the whole script.
problem_with_calls <- function(statements, last) {
  if (is.null(captured$call)) {
    return("never calls runSimulation(). Call it at the top level, or give the file under `r`")
  }
  lines <- vapply(attr(statements, "srcref"), function(srcref) srcref[[1]], 0)
  mend <- "A study is one call: put all conditions in one design, or each call in its own script"
  again <- which(vapply(as.list(statements), simulates, NA) & seq_along(statements) > last)
  if (length(again)) {
    both <- paste(lines[c(last, again[1])], collapse = " and ")
    return(sprintf("calls runSimulation() on lines %s. %s", both, mend))
  }
  callers <- captured$callers[-seq_len(match("withRestarts", captured$callers))]
  repeaters <- c("lapply", "mapply", "vapply", "apply", "map", "map2", "pmap", "walk")
  is_loop <- call_name(statements[[last]]) %in% c("for", "while", "repeat")
  if (is_loop || any(callers %in% repeaters)) {
    sprintf("calls runSimulation() in a loop on line %d. %s", lines[last], mend)
  }
}

# Whether running some code would call runSimulation(), itself or through a function of the script.
simulates <- function(code, within = character()) {
  if (is.name(code)) {
    name <- as.character(code)
    own <- if (nzchar(name) && !name %in% within) globalenv()[[name]]
    return(name == "runSimulation" || (is_users(own) && simulates(body(own), c(within, name))))
  }
  idle <- call_name(code) %in% c("?", "help") ||
    (call_name(code) == "if" && length(code) == 3 && isFALSE(code[[2]])) ||
    (call_name(code) %in% c("<-", "=") && call_name(code[[3]]) == "function")
  is.call(code) && !idle && any(vapply(as.list(code), simulates, NA, within))
}

problem_with_arguments <- function() {
  call <- captured$call
  counts <- call$replications
  are_functions <- vapply(c(call$generate, call$analyse), is.function, NA)
  if (!is.data.frame(call$design) || !nrow(call$design)) {
    "has a `design` that is no data frame, or has no rows. Make it with createDesign()"
  } else if (!are_counts(counts) || !length(counts) %in% c(1, nrow(call$design))) {
    "needs `replications`: a whole number above 0, or one for each row of the design"
  } else if (!length(call$analyse) || !all(are_functions)) {
    "needs a function, or a list of functions, as `analyse` and as any `generate`"
  }
}

are_counts <- function(x) is.numeric(x) && all(is.finite(x) & x >= 1 & x %% 1 == 0)

# A design's column as values that can label rows. Functions still get the column as it is.
labels_of <- function(column) {
  if (is.list(column) || !is.null(dim(column))) {
    cells <- if (is.null(dim(column))) column else asplit(as.matrix(column), 1)
    texts <- vapply(cells, function(x) if (is.atomic(x)) toString(x) else deparse1(x), "")
    long <- nchar(texts) > 40 | !nzchar(texts)
    texts[long] <- paste0("#", match(texts, unique(texts))[long])
    named <- !is.null(names(cells)) && all(nzchar(names(cells)))
    return(if (named) names(cells) else unname(texts))
  }
  values <- if (is.object(column)) as.character(column) else as.vector(column)
  if (is.double(values)) values <- as.numeric(sprintf("%.15g", replace(values, is.na(values), 0)))
  replace(as.list(values), is.na(column), "NA")
}
