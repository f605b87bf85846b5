# What the source of an R function says about the inputs worth trying: the constants that it
# compares with, and the values that its options can take. twinsim.ports.explore.reading reads this.

comparing_calls <- c(
  "<", "<=", ">", ">=", "==", "!=", "%in%", "identical", "min", "max", "pmin", "pmax", "match",
  "pmatch", "charmatch", "match.arg"
)
counting_words <- c("length", "nrow", "NROW", "ncol", "NCOL", "dim", "lengths", "nobs", "n", "N")
arithmetic_words <- c("c", "(", "+", "-", "*", "/", "^")
most_functions_read <- 40

# It takes the arguments of run_routine(), of which the first one's class may choose a method.
read_source <- function(path, name, arguments, seed, detail, code, nudge, objects) {
  f <- original_function(path, name)
  arguments <- with_objects(arguments, objects)
  arguments[names(code)] <- lapply(code, function(text) if (grepl("~", text)) y ~ x)
  first <- c(intersect(names(formals(f))[1], names(arguments)), names(arguments))[1]
  entry <- method_for(name, f, if (length(arguments)) arguments[[first]])
  found <- list2env(list(literals = list(), choices = list()))
  waiting <- list(entry)
  done <- 0
  while (done < min(length(waiting), most_functions_read)) {
    done <- done + 1
    waiting <- unique(c(waiting, read_function(waiting[[done]], found, topenv(environment(entry)))))
  }
  defaults <- Filter(length, lapply(formals(entry), constant_in, list(), environment(entry)))
  list(
    literals = found$literals, choices = lapply(found$choices, as.list),
    defaults = lapply(defaults, function(value) as.list(unname(value))),
    arguments = as.list(names(formals(entry)))
  )
}

original_function <- function(path, name) {
  if (!is.null(harvest$namespace)) {
    return(harvest$namespace[[name]])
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

# Adds to `found`, and returns the functions that `f` calls and that are worth reading too: those of
# the same `origin`, and those that the user's code takes from a package.
read_function <- function(f, found, origin) {
  home <- environment(f)
  reading <- list2env(list(found = found, home = home, counts = counting_words, called = list()))
  reading$constants <- Filter(length, lapply(formals(f), constant_in, list(), home))
  reading$formals <- names(formals(f))
  read_code(body(f), reading)
  named <- sapply(unique(words_in(f)), get0, home, "function", simplify = FALSE)
  called <- Filter(function(g) typeof(g) == "closure" && !is_ours(g), c(named, reading$called))
  is_worth <- function(g) {
    top <- topenv(environment(g))
    identical(top, origin) || (is_users(f) && !isBaseNamespace(top))
  }
  called <- Filter(is_worth, called)
  unname(Map(method_for, names(called), called, MoreArgs = list(first = 0)))
}

# The value of code that holds only constants and arithmetic; NULL for any other.
constant_in <- function(code, constants, home) {
  if (missing(code) || !(is.atomic(code) || is.language(code))) {
    return(NULL)
  }
  variables <- all.vars(code)
  if (!all(all.names(code) %in% c(arithmetic_words, variables))) {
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

read_code <- function(code, reading) {
  if (!is.call(code) || call_name(code) %in% quoting_calls) {
    return()
  }
  name <- call_name(code)
  parts <- as.list(code)[-1]
  if (name %in% comparing_calls) read_comparison(parts, reading)
  if (name %in% c("abs", "sign") && is.name(parts[[1]])) note_literals(0, parts[1], reading)
  if (name == "switch") note_choices(setdiff(names(parts)[-1], ""), parts[1], reading)
  if (name %in% c("::", ":::") && isNamespaceLoaded(as.character(parts[[1]]))) {
    function_name <- as.character(parts[[2]])
    reading$called[[function_name]] <- get0(function_name, asNamespace(as.character(parts[[1]])))
  }
  for (part in Filter(is.call, as.list(code))) read_code(part, reading)
  if (name %in% c("<-", "=") && is.name(parts[[1]])) read_assignment(parts, reading)
}

read_assignment <- function(parts, reading) {
  name <- as.character(parts[[1]])
  if (any(all.names(parts[[2]]) %in% reading$counts)) reading$counts <- c(reading$counts, name)
  value <- constant_in(parts[[2]], reading$constants, reading$home)
  # A variable that is set more than once is no constant, and hides a global of its name.
  is_new <- !name %in% c(names(reading$constants), reading$formals)
  reading$constants[name] <- list(if (is_new) value)
}

read_comparison <- function(parts, reading) {
  for (at in seq_along(parts)) {
    # Arguments without a constant default must not be looked for among the globals.
    unknown <- setdiff(reading$formals, names(reading$constants))
    constants <- c(reading$constants, sapply(unknown, function(name) NULL, simplify = FALSE))
    value <- constant_in(parts[[at]], constants, reading$home)
    if (is.numeric(value)) note_literals(value[is.finite(value)], parts[-at], reading)
    if (is.character(value)) note_choices(value, if (at == 1) parts else parts[-at], reading)
  }
}

note_literals <- function(values, others, reading) {
  others <- as.call(c(as.name("c"), others))
  is_count <- any(all.names(others) %in% reading$counts)
  for (value in values) {
    literal <- list(value = value, names = as.list(all.vars(others)), is_count = is_count)
    reading$found$literals[[length(reading$found$literals) + 1]] <- literal
  }
}

note_choices <- function(values, others, reading) {
  for (name in all.vars(as.call(c(as.name("c"), others[1][lengths(others[1]) > 0])))) {
    reading$found$choices[[name]] <- union(reading$found$choices[[name]], values)
  }
}
