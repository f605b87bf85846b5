# Runs a SimDesign script up to its call of runSimulation(), and keeps that call's arguments.

captured <- new.env()

# Returns what Python must know of the study, or a `problem`.
load_simdesign <- function(path, text, seed, options) {
  watch_simdesign()
  rm(list = setdiff(names(captured), "insides"), envir = captured)
  captured$wanted <- options$call
  captured$passed <- 0
  captured$listening <- TRUE
  on.exit(captured$listening <- FALSE)
  last <- 0
  load_script(path, text, seed, options, function(statement) {
    if (captured$listening) {
      last <<- last + 1
      run_until_captured(statement)
      captured$count <- length(request_state$ran)
    }
  })
  statements <- in_use$script$statements
  in_use$script$statements <- statements[seq_len(last)]
  list2env(simdesign_entries(), globalenv())
  problem <- c(captured$problem, problem_with_calls(statements, last), problem_with_arguments())
  if (length(problem)) {
    return(list(problem = problem[1]))
  }
  call <- captured$call
  captured$rows <- rows_of_call(call)
  captured$homes <- homes_of_script()
  list(
    columns = lapply(call$design, function(column) as.list(labels_of(column))),
    replications = lapply(captured$rows, `[[`, "replications"),
    analyses = as.list(function_labels(call$analyse, "Analyse")),
    has_generate = !is.null(call$generate)
  )
}

# A call before the one that the config picks is not run, and so neither is what uses its result.
run_until_captured <- function(statement) {
  pass_over <- function() {
    names <- Filter(is_variable, changed_by(statement))
    captured$unset <- union(captured$unset, names)
    forget(names)
  }
  uses_unset <- any(setdiff(captured$unset, global_names()) %in% globals_named_in(statement))
  if (uses_unset && !defines_function(statement) && !simulates(statement)) {
    return(pass_over())
  }
  withRestarts(
    eval(statement, globalenv()),
    twinsim_captured = function() if (captured$listening) pass_over()
  )
}

# Lets runSimulation() check the call's arguments, and work out each row's from them.
rows_of_call <- function(call) {
  arguments <- Filter(Negate(is.null), call[names(call) != "summarise"])
  arguments$generate <- with_go_betweens(call$generate, "Generate")
  arguments$analyse <- with_go_betweens(call$analyse, "Analyse")
  # SimDesign draws seeds, lists the folder and describes the system. No result rests on those.
  state <- globalenv()$.Random.seed
  reads <- request_state$reads
  request_state$reads <- new.env()
  on.exit({
    assign(".Random.seed", state, envir = globalenv())
    request_state$reads <- reads
  })
  simdesign_rows(captured$insides, arguments, count_rows(call$design))
}

count_rows <- function(design) if (is.null(design)) 1 else nrow(design)

# Returns a function, or a list of them, with each replaced by in_between().
with_go_betweens <- function(functions, role) {
  labels <- function_labels(functions, role)
  replaced <- function(f, i) {
    if (role == "Generate") {
      in_between(f, labels[i], 1, c("condition", "fixed_objects"))
    } else {
      in_between(f, labels[i], 1 + i, c("condition", "dat", "fixed_objects"))
    }
  }
  if (is.list(functions)) {
    Map(replaced, functions, seq_along(functions))
  } else if (!is.null(functions)) {
    replaced(functions, 1)
  }
}

watch_simdesign <- function() {
  if (!is.null(captured$insides)) {
    return()
  }
  home <- loadNamespace("SimDesign")
  captured$insides <- simdesign_insides(home)
  prepend_to_base("runSimulation", as.call(list(capture_simulation, quote(environment()))), home)
  mends <- c(
    SimSolve = "Write the study for twinsim, and use `solve`",
    runArraySimulation = "Call runSimulation(), and run twinsim with `--profile slurm`"
  )
  for (name in intersect(names(mends), names(home))) {
    problem <- sprintf("calls %s(), which twinsim does not take over. %s", name, mends[[name]])
    prepend_to_base(name, as.call(list(stop_listening, problem)), home)
  }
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
  if (captured$passed + 1 < max(captured$wanted, 1)) {
    captured$passed <- captured$passed + 1
    invokeRestart("twinsim_captured")
  }
  given <- function(name) {
    if (name %in% names(frame) && !eval(call("missing", as.name(name)), frame)) frame[[name]]
  }
  wanted <- c(
    "design", "replications", "generate", "analyse", "summarise", "prepare", "fixed_objects",
    "control", "packages", "seed"
  )
  captured$call <- sapply(wanted, given, simplify = FALSE)
  captured$callers <- vapply(sys.calls(), call_name, "")
  stop_listening()
}

function_labels <- function(functions, role) {
  if (!is.list(functions)) {
    return(role)
  }
  labels <- if (is.null(names(functions))) character(length(functions)) else names(functions)
  labels[!nzchar(labels)] <- paste0(role, which(!nzchar(labels)))
  make.unique(labels)
}

# Running only the first of several simulations would pass it off as the whole script.
problem_with_calls <- function(statements, last) {
  if (is.null(captured$call)) {
    return(why_no_call(statements))
  }
  lines <- lines_of(statements)
  mend <- "A study is one call: put all conditions in one design, or each call in its own script"
  again <- which(vapply(as.list(statements), simulates, NA) & seq_along(statements) > last)
  if (length(again) && is.null(captured$wanted)) {
    all <- sub(", ([0-9]+)$", " and \\1", toString(lines[c(last, again)]))
    return(sprintf("calls runSimulation() on lines %s. Pick one, as with `call: 2`", all))
  }
  callers <- captured$callers[-seq_len(match("withRestarts", captured$callers))]
  repeaters <- c("lapply", "mapply", "vapply", "apply", "map", "map2", "pmap", "walk")
  is_loop <- call_name(statements[[last]]) %in% c("for", "while", "repeat")
  if (is_loop || any(callers %in% repeaters)) {
    sprintf("calls runSimulation() in a loop on line %d. %s", lines[last], mend)
  }
}

lines_of <- function(statements) vapply(attr(statements, "srcref"), function(srcref) srcref[[1]], 0)

why_no_call <- function(statements) {
  calling <- vapply(as.list(statements), simulates, NA)
  if (sum(calling) > captured$passed) {
    lines <- toString(lines_of(statements)[calling])
    paste0(
      "did not reach its call of runSimulation(), since an `if` on line ", lines, " skipped it. ",
      "If that looks for a saved result, move the result's file away"
    )
  } else if (captured$passed) {
    sprintf("calls runSimulation() only %d time(s). Lower `call`", captured$passed)
  } else {
    "never calls runSimulation(). Call it at the top level, or give the file under `script`"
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
  if (!is.null(call$design) && (!is.data.frame(call$design) || !nrow(call$design))) {
    "has a `design` that is no data frame, or has no rows. Make it with createDesign()"
  } else if (!are_counts(counts) || !length(counts) %in% c(1, count_rows(call$design))) {
    "needs `replications`: a whole number above 0, or one for each row of the design"
  } else if (!length(call$analyse) || !all(are_functions)) {
    "needs a function, or a list of functions, as `analyse` and as any `generate`"
  } else if (is.function(call$summarise) && !takes_all(call$summarise, summarise_arguments)) {
    "needs a `summarise` with the arguments `condition`, `results` and `fixed_objects`"
  }
}

summarise_arguments <- c("condition", "results", "fixed_objects")

takes_all <- function(f, arguments) {
  own <- names(formals(args(f)))
  "..." %in% own || all(arguments %in% own)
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
