# The globals of a loaded file: their values, and guards on those that do not count for a method.

guards <- list2env(list(armed = character()))

# Makes each of these globals a promise, which gives its value as usual but notes the look-up. That
# catches every route to a global, such as get(), a formula or the dispatch of a generic.
arm_guards <- function(names) {
  for (name in setdiff(intersect(names, global_names()), guards$armed)) {
    if (!bindingIsLocked(name, globalenv()) && !bindingIsActive(name, globalenv())) arm_guard(name)
  }
}

arm_guard <- function(name) {
  value <- globalenv()[[name]]
  delayedAssign(name, note_look_up(name, value), assign.env = globalenv())
  guards$armed <- c(guards$armed, name)
}

note_look_up <- function(name, value) {
  guards$armed <- setdiff(guards$armed, name)
  request_state$looked_up <- c(request_state$looked_up, name)
  if (name %in% request_state$guarded) note("definition", paste0("<R>:", name))
  value
}

# Runs a statement of a file that is loading, and returns the globals that it has looked up.
looked_up_by <- function(statement, run) {
  arm_guards(global_names())
  request_state$looked_up <- character()
  run(statement)
  guards$armed <- setdiff(guards$armed, assigned_by(statement))
  request_state$looked_up
}

# Evaluates the bridge's own code, whose look-ups are no use of a global by the study.
unguarded <- function(code) {
  guarded <- request_state$guarded
  request_state$guarded <- NULL
  on.exit({
    request_state$guarded <- guarded
    arm_guards(guarded)
  })
  code
}

# The bytes of each global that exists, for Python to hash. Paths in the project's `folders` count
# as the same wherever those are.
global_values <- function(path, names, folders) {
  script(path)
  present <- intersect(unlist(names), global_names())
  values <- lapply(mget(present, globalenv()), canonical_bytes, unlist(folders))
  structure(values, names = present)
}

canonical_bytes <- function(x, folders) {
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  serialize(canonical(x, list2env(list(folders = folders, seen = list()))), NULL, version = 2)
}

# A value as plain lists and vectors, with no comments or line numbers.
canonical <- function(x, walk) {
  kept <- attributes(x)[!grepl("^src|Srcref$", names(attributes(x)))]
  core <- if (is.environment(x)) {
    canonical_environment(x, walk)
  } else if (is.function(x)) {
    list(as_text(x), canonical(environment(x), walk))
  } else if (is.language(x)) {
    as_text(x)
  } else if (is.list(x)) {
    lapply(unname(unclass(x)), canonical, walk)
  } else if (is.character(x)) {
    relative <- function(x, folder) gsub(folder, "<project>", x, fixed = TRUE, useBytes = TRUE)
    Reduce(relative, walk$folders, as.vector(unclass(x)))
  } else if (is.atomic(x) || is.null(x)) {
    as.vector(unclass(x))
  } else {
    typeof(x)
  }
  list(core, lapply(kept, canonical, walk))
}

canonical_environment <- function(where, walk) {
  if (any(vapply(list(emptyenv(), topenv(where, NULL), bridge), identical, NA, where))) {
    return(environmentName(where))
  }
  earlier <- Position(function(each) identical(each, where), walk$seen)
  if (!is.na(earlier)) {
    return(earlier)
  }
  walk$seen <- c(walk$seen, where)
  value <- function(name) {
    code <- if (name == "...") as.call(list(list, quote(...))) else as.name(name)
    tryCatch(canonical(eval(code, where), walk), error = conditionMessage)
  }
  held <- sort(ls(where, all.names = TRUE), method = "radix")
  list(sapply(held, value, simplify = FALSE), canonical(parent.env(where), walk))
}

global_names_of <- function(path) {
  script(path)
  as.list(global_names())
}
