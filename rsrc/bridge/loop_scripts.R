# Runs a script up to its first call of the study's functions, so that its own loop never runs.
#
# A statement that would call them in a loop is not begun, since it may start other processes or
# save results. Any other call is stopped as it happens. If a function is defined only further down,
# the plain definitions up to there are run too.

looping_words <- paste0(
  "^(for|while|repeat|replicate|Map|Reduce|foreach|pvec|clusterMap|boot|%do.*%|future.*|",
  ".*[aA]pply.*|(p|i)?(map|walk)2?(_.*)?|.*ply)$"
)
# twinsim installs the packages and shares out the cores, so these calls are left out.
unwanted_calls <- paste0(
  "^(install[.]packages|install_github|make.*Cluster|registerDo.*|plan|",
  "cluster(Export|EvalQ|Call|SetRNGStream)|stopCluster)$"
)
loading_words <- c("source", "sys.source", "load", "load_all")

# `options` has the `functions` that the config names, the `values` that it supplies, and `folder`.
load_loop_script <- function(path, text, seed, options) {
  walk <- list2env(list(
    wanted = unlist(options$functions), has_folder = !is.null(options$folder),
    has_stopped = FALSE, originals = list(), unset = character(), assignments = list()
  ))
  steps <- function(statements, path, run) {
    walk_statements(statements, path, run, walk)
    remove_traps(walk)
    walk$variables <- union(Filter(is_variable, global_names()), walk$unset)
    walk$outdated <- computed_from(overridden(options$values), walk$assignments)
    walk$outdated <- setdiff(walk$outdated, names(options$values))
    forget(walk$outdated)
  }
  run_trapped <- function(code) run_until_called(code, walk)
  functions <- load_script(path, text, seed, options, run_trapped, steps)
  in_use$script$globals <- lapply(mget(c("variables", "unset", "outdated"), walk), as.list)
  functions
}

# The script's `variables`, and which of them are `unset` or `outdated` and so do not exist.
globals_of_script <- function(path) {
  script(path)
  in_use$script$globals
}

# The globals that a function sets with `<<-`, itself or through others, and that `reader` uses.
globals_passed_on <- function(path, writer, reader) {
  script(path)
  definitions <- lapply(in_use$script$ran, `[[`, "code")
  walk <- list(wanted = character(), assignments = Filter(defines_function, definitions))
  reached <- words_reached(as.name(writer), walk)
  own <- Filter(function(code) any(assigned_by(code) %in% reached), walk$assignments)
  as.list(intersect(unlist(lapply(own, set_globally_by)), words_reached(as.name(reader), walk)))
}

set_globally_by <- function(code) {
  if (is.call(code)) {
    own <- if (call_name(code) == "<<-") changed_by(code)[1]
    c(own, unlist(lapply(parts_of(code), set_globally_by)))
  }
}

is_variable <- function(name) !is.function(globalenv()[[name]])

not_yet_defined <- function(walk) Filter(is_variable, walk$wanted)

# `later` has the words of the statements that follow in the files which have sourced this one.
walk_statements <- function(statements, path, run, walk, later = character()) {
  for (i in seq_along(statements)) {
    words_to_come <- c(later, all.names(statements[i:length(statements)]))
    if (is_finished(walk, words_to_come)) break
    code <- statements[[i]]
    if (is_plain_source(code)) {
      walk_source(code, run, walk, c(later, all.names(statements[-seq_len(i)])))
    } else if (repeats_the_study(code, walk)) {
      walk$has_stopped <- TRUE
      unset_variables_of(code, walk)
    } else if (is_unwanted(code, walk)) {
      unset_variables_of(code, walk)
    } else {
      run(statements, i, path)
      walk$assignments <- c(walk$assignments, list(code))
      take_from_own_packages(walk)
      set_traps(walk)
    }
  }
}

# The study's functions may be in a package of the user's, even one that does not export them. No
# trap can stop their calls there, so the package's code is followed as the script's own is.
take_from_own_packages <- function(walk) {
  is_own <- function(name) {
    name %in% edited_packages || exists(".__DEVTOOLS__", asNamespace(name), inherits = FALSE)
  }
  for (package in Filter(is_own, loadedNamespaces())) {
    functions <- Filter(function(x) typeof(x) == "closure", as.list(asNamespace(package)))
    if (!package %in% walk$packages) {
      walk$assignments <- c(walk$assignments, Map(as_definition, names(functions), functions))
      walk$packages <- c(walk$packages, package)
    }
    taken <- intersect(not_yet_defined(walk), names(functions))
    list2env(functions[taken], globalenv())
    walk$untrapped <- union(walk$untrapped, taken)
  }
}

as_definition <- function(name, f) call("<-", as.name(name), call("function", formals(f), body(f)))

# Whether all that the study needs has run, or a function that it needs can no longer turn up.
is_finished <- function(walk, words_to_come) {
  missing <- not_yet_defined(walk)
  if (!length(missing)) {
    return(walk$has_stopped)
  }
  loading <- c(loading_words, edited_packages)
  !all(missing %in% words_to_come) && !any(loading %in% words_to_come)
}

is_plain_source <- function(code) {
  is_source <- call_name(code) == "source" && length(code) > 1
  is_source && all(names(code)[-(1:2)] %in% c("echo", "verbose")) &&
    (length(code) == 2 || !is.null(names(code)))
}

# A sourced file may have the loop in it, so it is walked as the script itself is.
walk_source <- function(code, run, walk, later) {
  request_state$statement <- one_line(code)
  file <- eval(code[[2]], globalenv())
  statements <- parse(file, keep.source = TRUE)
  note_paths("code", file)
  walk_statements(statements, file, run, walk, later)
}

defines_function <- function(code) {
  is_plain_assignment(code) && call_name(value_of(code)) == "function"
}

repeats_the_study <- function(code, walk) {
  if (defines_function(code)) {
    return(FALSE)
  }
  words <- words_reached(code, walk)
  is_loop <- any(walk$wanted %in% words) && any(grepl(looping_words, words))
  is_loop || any(walk$untrapped %in% words)
}

# The words in some code, and in the script's functions and lists that it leads to.
words_reached <- function(code, walk) {
  words <- character()
  waiting <- globals_named_in(code)
  while (length(waiting)) {
    words <- c(words, waiting)
    followed <- setdiff(waiting, walk$wanted)
    assigning <- Filter(function(each) any(assigned_by(each) %in% followed), walk$assignments)
    waiting <- setdiff(unlist(lapply(assigning, globals_named_in)), words)
  }
  words
}

# A string can name a function too, as in do.call("analyse", ...).
globals_named_in <- function(code) {
  found <- names_in_code(code)
  takes_names <- any(c("do.call", "get", "match.fun") %in% found$used)
  words <- all.names(code)
  of_packages <- words[which(words %in% c("::", ":::")) + 2] # as in parallel::mclapply
  c(found$used, of_packages, if (takes_names) found$strings)
}

is_unwanted <- function(code, walk) {
  words <- all.names(code)
  if (walk$has_stopped) {
    is_definition <- is_harmless(value_of(code)) && !any(walk$unset %in% words)
    return(!(defines_function(code) || is_definition || attaches(code)))
  }
  if (defines_function(code) || attaches(code) || any(walk$wanted %in% assigned_by(code))) {
    return(FALSE)
  }
  any(grepl(unwanted_calls, words)) || (walk$has_folder && "setwd" %in% words)
}

attaches <- function(code) any(c("library", "require") %in% all.names(code))

# The variables of a statement that did not run, or not to its end, would keep an earlier value or
# that of the first scenario. A function that needs one must fail, and not use that value.
unset_variables_of <- function(code, walk) {
  names <- Filter(is_variable, changed_by(code))
  walk$unset <- union(walk$unset, names)
  forget(names)
}

forget <- function(names) rm(list = intersect(names, global_names()), envir = globalenv())

# The variables that some code assigns to, in whole or in part, as `x` in `x[i, ] <- 1`.
changed_by <- function(code) {
  if (!is.call(code) || call_name(code) %in% c("function", "local")) {
    return(character())
  }
  target <- if (call_name(code) %in% c(assignments, "<<-", "for")) code[[2]]
  while (is.call(target)) target <- target[[2]]
  unique(c(as.character(target), unlist(lapply(parts_of(code), changed_by))))
}

# The script's variables to which the config gives another value. One that varies comes as NULL.
overridden <- function(values) {
  is_overridden <- function(name) {
    own <- globalenv()[[name]]
    !is.null(own) && is_variable(name) && !isTRUE(all.equal(own, values[[name]], tolerance = 0))
  }
  Filter(is_overridden, as.character(names(values)))
}

# The variables that the statements have computed from these, directly or through a function.
computed_from <- function(names, statements) {
  found <- names
  # A function may be defined before a variable that it uses, so one pass would not do.
  repeat {
    using <- Filter(function(code) any(globals_named_in(code) %in% found), statements)
    more <- setdiff(unlist(lapply(using, changed_by)), found)
    if (!length(more)) break
    found <- c(found, more)
  }
  made <- unlist(lapply(Filter(Negate(defines_function), statements), changed_by))
  intersect(setdiff(found, names), made)
}

# Makes each of the study's functions stop the statement that calls it. A copy that the script
# keeps, as in a list, finds no such option later, and then works as the original does.
set_traps <- function(walk) {
  for (name in setdiff(walk$wanted, not_yet_defined(walk))) {
    original <- globalenv()[[name]]
    if (typeof(original) == "closure" && !is_trap(original)) {
      walk$originals[[name]] <- original
      trap <- original
      body(trap) <- call("{", trap_call, body(original))
      assign(name, trap, envir = globalenv())
    }
  }
}

trap_call <- quote(base::getOption("twinsim.called", base::list)())

is_trap <- function(f) {
  is.function(f) && call_name(body(f)) == "{" && identical(as.list(body(f))[2], list(trap_call))
}

remove_traps <- function(walk) {
  for (name in Filter(function(name) is_trap(globalenv()[[name]]), names(walk$originals))) {
    assign(name, walk$originals[[name]], envir = globalenv())
  }
}

run_until_called <- function(code, walk) {
  earlier <- options(twinsim.called = function() {
    if (Sys.getpid() == main_process) invokeRestart("twinsim_called")
  })
  on.exit(options(earlier))
  withRestarts(eval(code, globalenv()), twinsim_called = function() {
    walk$has_stopped <- TRUE
    unset_variables_of(code, walk)
  })
}
