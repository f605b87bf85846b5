# The fingerprint of a function of a loaded file: all the user's code and values that it can reach,
# without comments, and the versions of the packages that it uses.

reach_anything <- c(
  "get", "get0", "mget", "dynGet", "getFunction", "getAnywhere", "ls", "exists", "globalenv",
  "eval", "evalq", "eval.parent", "eval_tidy", "parse", "source", "sys.source", "environment"
)
setters <- c(
  "options", "Sys.setenv", "Sys.setlocale", "registerS3method", ".S3method", "assignInNamespace",
  "setClass", "setClassUnion", "setValidity", "setAs", "setGeneric", "setMethod",
  "dyn.load", "cppFunction", "sourceCpp", "cfunction", "cxxfunction"
)

# `texts` are strings that the function is given, which may be formulas or name functions. Paths
# in the project's `folders` count as the same wherever those are.
fingerprint <- function(path, name, texts, folders) {
  script(path)
  # Compiling this file's functions would take far longer than running them.
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  walk <- list2env(list(parts = list(), within = list(), folders = unlist(folders)))
  flags <- c("hides_state", "sets_globals", "reads_clock")
  for (flag in flags) walk[[flag]] <- FALSE
  for (each in name) follow(each, walk)
  follow_texts(unlist(texts), walk)
  # Any call may dispatch to a method, and no name leads to one.
  for (each in sort(global_names(), method = "radix")) {
    if (is_method(each, walk$qualified)) follow(each, walk)
  }
  # A package that the user is editing counts for every function, however it is reached.
  for (package in edited_packages) follow_package(package, walk)
  settings <- Filter(is_setting, c(as.list(in_use$script$statements), in_use$script$sourced))
  walk$parts[["a setting at the top of the file"]] <- list(
    lapply(settings, canonical, walk), in_use$script$generator[1], R.version.string
  )
  parts <- lapply(walk$parts, serialize, NULL, version = 2)
  list(parts = parts, flags = mget(flags, walk))
}

# A name that is `qualified`, as in broom::tidy, may be a generic of a package that is not attached.
is_method <- function(name, qualified) {
  dots <- setdiff(gregexpr(".", name, fixed = TRUE)[[1]], c(-1, 1))
  dispatches <- function(dot) {
    generic <- get0(substr(name, 1, dot - 1), globalenv(), mode = "function")
    if (is.null(generic)) {
      return(substr(name, 1, dot - 1) %in% qualified)
    }
    is.primitive(generic) || (is.function(generic) && "UseMethod" %in% all.names(body(generic)))
  }
  is_group <- grepl("^(Ops|Math|Summary)[.]", name)
  is.function(globalenv()[[name]]) && (is_group || any(vapply(dots, dispatches, NA)))
}

is_setting <- function(statement) {
  call <- if (call_name(statement) %in% c("<-", "=")) statement[[3]] else statement
  name <- if (is.call(call)) sub(".*:", "", deparse(call[[1]])[1]) else ""
  is_named_so <- grepl("^(set[A-Z_]|Sys[.]set)", name) && name != "setNames"
  is_named_so || any(setters %in% called_by(statement))
}

# The names of the functions that running some code may call, also through the user's own.
called_by <- function(code, found = character()) {
  if (!is.call(code) || call_name(code) == "function") {
    return(found)
  }
  name <- if (call_name(code) == "::") as.character(code[[3]]) else call_name(code)
  if (nzchar(name) && !name %in% found) {
    own <- get0(name, globalenv(), mode = "function", inherits = FALSE)
    found <- called_by(if (!is.null(own)) body(own), c(found, name))
  }
  for (part in Filter(is.call, as.list(code))) found <- called_by(part, found)
  found
}

follow <- function(name, walk, where = globalenv()) {
  words <- sprintf("`%s`", name)
  if (name %in% global_names()) {
    if (is.null(walk$parts[[words]])) {
      walk$parts[[words]] <- TRUE
      walk$parts[[words]] <- list(canonical(globalenv()[[name]], walk))
    }
  } else if (nzchar(name) && !is.null(where)) {
    homes <- Filter(function(home) exists(name, home, inherits = FALSE), search())
    if (startsWith(c(homes, "")[1], "package:")) {
      follow_package(sub("package:", "", homes[1]), walk)
    } else if (length(homes)) { # The user has attached a list.
      walk$parts[[words]] <- list(canonical(get(name, homes[1]), walk))
    }
  }
}

follow_package <- function(package, walk) {
  words <- sprintf("the package `%s`", package)
  file <- system.file("DESCRIPTION", package = package)
  if (is.null(walk$parts[[words]]) && nzchar(file)) {
    about <- read.dcf(file, c("Priority", "Version", "Built", "Depends", "Imports"))
    if (!identical(about[[1]], "base")) {
      note("installed", file)
      walk$parts[[words]] <- about[2:3]
      used <- trimws(sub("[(].*", "", unlist(strsplit(about[4:5], ","))))
      for (each in setdiff(used, c("R", "", NA))) follow_package(each, walk)
    }
  }
}

follow_texts <- function(texts, walk) {
  for (text in texts[!is.na(texts) & nchar(texts, "bytes") < 1000]) {
    words <- strsplit(text, "[^[:alnum:]._]+")[[1]]
    is_code <- identical(words, text) || grepl("[~+{]|[[:alnum:]][(]", text)
    if (is_code) lapply(intersect(words, global_names()), follow, walk)
    # It may be the start of a function's name, for paste0().
    if (identical(words, text) && grepl("[[:alpha:]].*[._]$", text)) {
      named <- sort(global_names()[startsWith(global_names(), text)], method = "radix")
      lapply(Filter(function(name) is.function(globalenv()[[name]]), named), follow, walk)
    }
  }
}

# Follows the names in some code, but for those of its `arguments`. A name that it assigns to may
# still be read from the global environment first, but is taken to be none of a package's.
# Returns the names, or NULL if the code could reach any.
follow_code <- function(code, arguments, walk) {
  found <- list2env(list(read = character(), assigned = character(), anything = FALSE))
  visit <- function(node) {
    if (is.name(node)) found$read <- c(found$read, as.character(node))
    if (is.character(node)) follow_texts(node, walk)
    if (is.call(node) || is.pairlist(node)) lapply(visited_parts(node, found, walk), visit)
  }
  visit(code)
  found$anything <- found$anything || ".GlobalEnv" %in% found$read
  names <- setdiff(c(found$read, if (found$anything) sort(global_names())), arguments)
  names <- union(names, found$functions)
  for (name in names) follow(name, walk, if (!name %in% found$assigned) globalenv())
  if (!found$anything) names
}

visited_parts <- function(node, found, walk) {
  parts <- Filter(function(part) !identical(part, substitute()), as.list(unclass(node)))
  called <- call_name(node)
  first <- if (length(parts) > 1) parts[[2]]
  if (called %in% c("::", ":::", "library", "require")) follow_package(toString(first), walk)
  if (called == "::") walk$qualified <- c(walk$qualified, as.character(parts[[3]]))
  # R looks past an argument for a function of its name, and `f(x) <- y` calls `f<-`.
  own <- intersect(c(called, paste0(called, "<-")), global_names())
  found$functions <- c(found$functions, own)
  if (called %in% c("<-", "=", "for") && is.name(first)) found$assigned <- c(found$assigned, first)
  if (called %in% c("system.time", "proc.time", "Sys.time", "tic")) walk$reads_clock <- TRUE
  if (called %in% c(".C", ".Call", ".Fortran", ".External")) walk$hides_state <- TRUE
  if (called == "assign" || (called == "<<-" && !all.vars(first)[1] %in% found$assigned)) {
    walk$hides_state <- walk$sets_globals <- TRUE
  }
  is_known <- is.character(first) || call_name(first) %in% c("function", "::") ||
    (is.name(first) && exists(as.character(first), globalenv(), mode = "function"))
  if (called %in% reach_anything || (called %in% c("do.call", "match.fun") && !is_known)) {
    found$anything <- TRUE
  }
  if (called %in% c("$", "@")) parts[1:2] else if (!called %in% c("::", ":::")) parts
}

# A value as plain lists and vectors, which are the same whenever it means the same.
canonical <- function(x, walk) {
  kept <- attributes(x)[!grepl("^src|Srcref$", names(attributes(x)))]
  core <- if (is.environment(x)) {
    canonical_environment(x, walk)
  } else if (is.function(x)) {
    canonical_function(x, walk)
  } else if (is.language(x)) {
    follow_code(x, NULL, walk)
    deparse(x, control = c("keepInteger", "keepNA", "niceNames", "hexNumeric"))
  } else if (is.list(x)) {
    lapply(unname(unclass(x)), canonical, walk)
  } else if (is.character(x)) {
    if (length(x) <= 1000) follow_texts(x, walk)
    relative <- function(x, folder) gsub(folder, "<project>", x, fixed = TRUE, useBytes = TRUE)
    Reduce(relative, walk$folders, as.vector(unclass(x)))
  } else if (is.atomic(x) || is.null(x)) {
    as.vector(unclass(x))
  } else {
    walk$hides_state <- TRUE
    typeof(x)
  }
  walk$hides_state <- walk$hides_state || inherits(x, "connection")
  list(core, lapply(kept, canonical, walk))
}

canonical_function <- function(f, walk) {
  home <- environment(f)
  if (is.null(home) || isNamespace(home)) {
    if (!is.null(home)) follow_package(environmentName(home), walk)
    return(deparse(f))
  }
  code <- call("function", formals(f), body(f))
  names <- follow_code(code, names(formals(f)), walk)
  text <- deparse(code, control = c("keepInteger", "keepNA", "niceNames", "hexNumeric"))
  list(text, canonical_environment(home, walk, names))
}

canonical_environment <- function(where, walk, names = NULL) {
  is_known <- identical(where, emptyenv()) || identical(topenv(where, NULL), where)
  if (is_known || any(vapply(walk$within, identical, NA, where))) {
    return(environmentName(where))
  }
  walk$hides_state <- TRUE
  walk$within <- c(walk$within, where)
  held <- if (is.null(names)) names(where) else intersect(c(names, "..."), names(where))
  held <- sort(held, method = "radix")
  value <- function(name) {
    code <- if (name == "...") as.call(list(list, quote(...))) else as.name(name)
    tryCatch(canonical(eval(code, where), walk), error = conditionMessage)
  }
  found <- list(sapply(held, value, simplify = FALSE), canonical(parent.env(where), walk))
  walk$within[[length(walk$within)]] <- NULL
  found
}
