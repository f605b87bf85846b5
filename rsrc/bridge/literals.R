# What the source of an R function says about the inputs worth trying: the constants that it
# compares with, and the values that its options can take. twinsim.ports.explore.reading reads this.
#
# The `subjects` of some code are the arguments of the checked function that it stands for. After
# `y <- sort(x)`, those of `y` are "x", and those of `length(y)` are "#x".

comparing_calls <- c(
  "<", "<=", ">", ">=", "==", "!=", "%in%", "identical", "min", "max", "pmin", "pmax", "match",
  "pmatch", "charmatch", "match.arg"
)
testing_calls <- c("if", "!", "&&", "||", "isTRUE", "isFALSE")
counting_calls <- c("length", "nrow", "NROW", "dim")
selecting_calls <- c("[", "[[", "$", "sort", "match.arg", "match", "pmatch", "charmatch")
keeping_calls <- c(
  "(", "+", "-", "c", "abs", "min", "max", "range", "rev", "unique", "na.omit", "as.numeric",
  "as.double", "as.integer", "as.vector", "as.matrix", "unlist", "tolower", "toupper"
)
arithmetic_calls <- c("c", "(", "+", "-", "*", "/", "^", ":")
most_functions_read <- 40

# It takes the arguments of run_routine(), of which the first one's class may choose a method.
read_source <- function(path, name, arguments, seed, detail, code, nudge, objects) {
  f <- original_function(path, name)
  arguments <- with_objects(arguments, objects)
  arguments[names(code)] <- lapply(code, function(text) if (grepl("~", text)) y ~ x)
  first <- c(intersect(names(formals(f))[1], names(arguments)), names(arguments))[1]
  entry <- method_for(name, f, if (length(arguments)) arguments[[first]])
  own <- setdiff(c(names(formals(entry)), names(arguments)), "...")
  found <- list2env(list(literals = list(), choices = list(), origin = topenv(environment(entry))))
  found$waiting <- list(list(f = entry, subjects = sapply(own, identity, simplify = FALSE)))
  done <- 0
  while (done < min(length(found$waiting), most_functions_read)) {
    done <- done + 1
    read_function(found$waiting[[done]]$f, found$waiting[[done]]$subjects, found)
  }
  defaults <- Filter(length, lapply(formals(entry), constant_in, list(), environment(entry)))
  list(
    literals = unique(found$literals), choices = lapply(found$choices, as.list),
    defaults = lapply(defaults, function(value) as.list(unname(value)))
  )
}

original_function <- function(path, name) {
  if (!is.null(harvest$namespace)) {
    return(harvest$unchanged[[name]])
  }
  home <- script(path)
  f <- get0(paste0(name, "_statements"), home, inherits = FALSE, ifnotfound = home[[name]])
  if (is.primitive(f)) function(...) NULL else f
}

# The S3 method that `f` would call for this first argument; `f` itself if it is no generic.
method_for <- function(name, f, first) {
  home <- environment(f)
  classes <- if ("UseMethod" %in% words_in(f)) c(.class2(first), "default")
  for (method in sprintf("%s.%s", name, classes)) {
    found <- get0(method, home, "function", ifnotfound = home$.__S3MethodsTable__.[[method]])
    if (typeof(found) == "closure") {
      return(found)
    }
  }
  f
}

read_function <- function(f, subjects, found) {
  reading <- list2env(list(found = found, f = f, home = environment(f), subjects = subjects))
  # An argument with no constant default is NULL here, which hides a global of its name.
  reading$constants <- lapply(formals(f), constant_in, list(), reading$home)
  read_code(body(f), reading)
}

read_code <- function(code, reading) {
  name <- call_name(code)
  if (is.name(code)) follow_function(code, NULL, reading) # as in sapply(x, helper)
  if (!is.call(code) || name %in% quoting_calls) {
    return()
  }
  parts <- Filter(function(part) !identical(part, substitute()), as.list(code)[-1])
  if (length(parts)) read_call(name, parts, reading)
  follow_function(code[[1]], code, reading)
  for (part in c(Filter(is.call, list(code[[1]])), parts)) read_code(part, reading)
  if (name %in% c("<-", "=") && is.name(parts[[1]])) read_assignment(parts, reading)
}

read_call <- function(name, parts, reading) {
  if (name %in% comparing_calls) read_comparison(parts, reading)
  if (name %in% c("abs", "sign") && is.name(parts[[1]])) note_literals(0, parts[1], reading)
  if (name == "switch") note_choices(setdiff(names(parts)[-1], ""), parts[1], reading)
  if (name %in% testing_calls) {
    tested <- if (name == "if") parts[1] else parts
    note_choices(c(TRUE, FALSE), Filter(is.name, tested), reading)
  }
}

# Worth reading too are the functions of the same origin, and those that the user's own code takes
# from a package.
follow_function <- function(code, call, reading) {
  home <- reading$home
  if (call_name(code) %in% c("::", ":::") && isNamespaceLoaded(as.character(code[[2]]))) {
    home <- asNamespace(as.character(code[[2]]))
    code <- code[[3]]
  }
  name <- if (is.name(code)) as.character(code) else ""
  f <- if (nzchar(name) && !name %in% names(reading$constants)) get0(name, home, "function")
  if (typeof(f) != "closure" || !is_worth_reading(f, reading)) {
    return()
  }
  f <- method_for(name, f, 0)
  given <- tryCatch(as.list(match.call(f, without_dots(call)))[-1], error = function(error) list())
  subjects <- Filter(length, lapply(given, subjects_of, reading))
  found <- reading$found
  found$waiting <- unique(c(found$waiting, list(list(f = f, subjects = subjects))))
}

is_worth_reading <- function(f, reading) {
  top <- topenv(environment(f))
  !isBaseNamespace(top) && (identical(top, reading$found$origin) || is_users(reading$f)) &&
    !is_ours(f)
}

without_dots <- function(call) call[!vapply(as.list(call), identical, NA, quote(...))]

subjects_of <- function(code, reading) {
  if (missing(code) || !is.language(code)) {
    return(NULL)
  }
  if (is.name(code)) {
    return(reading$subjects[[as.character(code)]])
  }
  name <- call_name(code)
  parts <- as.list(code)[-1]
  if (name %in% selecting_calls) parts <- utils::head(parts, 1)
  if (name %in% c(counting_calls, selecting_calls, keeping_calls)) {
    inner <- unique(unlist(lapply(parts, subjects_of, reading), use.names = FALSE))
    if (name %in% counting_calls) paste0("#", inner) else inner
  }
}

# The value of code that holds only constants and arithmetic; NULL for any other.
constant_in <- function(code, constants, home) {
  if (missing(code) || !(is.atomic(code) || is.language(code))) {
    return(NULL)
  }
  variables <- all.vars(code)
  if (!all(all.names(code) %in% c(arithmetic_calls, variables))) {
    return(NULL)
  }
  for (name in setdiff(variables, names(constants))) constants[name] <- list(get0(name, home))
  if (all(vapply(constants[variables], is_short_constant, NA))) {
    value <- tryCatch(eval(code, constants[variables], baseenv()), condition = function(...) NULL)
    if (is_short_constant(value)) value
  }
}

is_short_constant <- function(x) {
  is_plain <- !is.object(x) && (is.numeric(x) || is.character(x) || is.logical(x))
  is_plain && length(x) %in% 1:50 && !anyNA(x)
}

read_assignment <- function(parts, reading) {
  name <- as.character(parts[[1]])
  reading$subjects[[name]] <- union(reading$subjects[[name]], subjects_of(parts[[2]], reading))
  reading$constants[name] <- list(constant_in(parts[[2]], reading$constants, reading$home))
}

read_comparison <- function(parts, reading) {
  for (at in seq_along(parts)) {
    value <- constant_in(parts[[at]], reading$constants, reading$home)
    if (is.numeric(value) && length(parts) > 1) {
      note_literals(value[is.finite(value)], parts[-at], reading)
    }
    # In match.arg(type), the choices are the default of `type` itself.
    if (is.character(value)) note_choices(value, parts, reading)
  }
}

note_literals <- function(values, others, reading) {
  subjects <- as.list(unique(unlist(lapply(others, subjects_of, reading), use.names = FALSE)))
  if ("abs" %in% vapply(others, call_name, "")) values <- c(values, -values)
  noted <- lapply(unname(values), function(value) list(value = value, subjects = subjects))
  reading$found$literals <- c(reading$found$literals, noted)
}

note_choices <- function(values, others, reading) {
  found <- reading$found
  for (name in unlist(lapply(others, subjects_of, reading))) {
    found$choices[[name]] <- unique(c(found$choices[[name]], as.list(unname(values))))
  }
}
