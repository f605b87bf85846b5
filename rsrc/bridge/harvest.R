# Running a package's examples and tests, and noting the calls of its exports, for twinsim harvest.
# The R that does this is used for nothing else, so the package is changed and never put back.

harvest <- new.env()
calls_looked_at <- 50 # of one function in one example. After these, ever fewer are.
most_argument_bytes <- 1e6
seconds_after_limit <- 2

# Returns the names of the exported functions. All that R writes is to land in `scratch`.
open_package <- function(package, scratch) {
  Sys.setenv(HOME = scratch, PWD = scratch, OLDPWD = scratch)
  setwd(scratch)
  # Compiling each changed function anew would take longer than most examples do.
  compiler::enableJIT(0)
  suppressPackageStartupMessages(library(package, character.only = TRUE))
  harvest$package <- package
  harvest$namespace <- asNamespace(package)
  functions <- Filter(is_package_function, sort(names(harvest$namespace), method = "radix"))
  harvest$unchanged <- mget(functions, harvest$namespace)
  as.list(intersect(functions, getNamespaceExports(package)))
}

is_package_function <- function(name) {
  !bindingIsActive(name, harvest$namespace) && typeof(harvest$namespace[[name]]) == "closure"
}

# The function keeps its arguments and its frame, so match.call() and the like work as before.
give_body <- function(name, body) {
  namespace <- harvest$namespace
  changed <- with_body(namespace[[name]], body)
  attached <- as.environment(paste0("package:", harvest$package))
  for (where in c(namespace, attached, namespace$.__S3MethodsTable__.)) {
    if (exists(name, where, inherits = FALSE)) rebind(name, changed, where)
  }
}

watch_exports <- function(exports) {
  for (name in unlist(exports)) {
    give_body(name, call("{", as.call(list(note_call, name)), body(harvest$namespace[[name]])))
  }
}

# Writes each help page's examples to a file in `to`. A package that twinsim has installed from a
# `folder` has no help, so its pages are read there.
write_examples <- function(folder, to) {
  pages <- if (is.null(folder)) tools::Rd_db(harvest$package) else pages_in(folder)
  for (page in names(pages)) {
    file <- file.path(to, sub("[.][Rr]d$", ".R", basename(page)))
    try(tools::Rd2ex(pages[[page]], file, commentDonttest = TRUE), silent = TRUE)
  }
  NULL
}

installed_folder <- function(package) system.file(package = package)

pages_in <- function(folder) {
  files <- list.files(file.path(folder, "man"), "[.][Rr]d$", full.names = TRUE)
  macros <- tools::loadPkgRdMacros(folder)
  encoding <- c(stats::na.omit(read.dcf(file.path(folder, "DESCRIPTION"), "Encoding")[1]), "UTF-8")
  read <- function(file) try(tools::parse_Rd(file, encoding = encoding[1], macros = macros), TRUE)
  sapply(files, read, simplify = FALSE)
}

# Runs one file in its own folder. Returns the calls that were looked at, how many were made of each
# function, and the first error.
harvest_file <- function(file, framework, seconds) {
  harvest$calls <- list()
  harvest$counts <- new.env()
  harvest$next_look <- new.env()
  harvest$problem <- NULL
  harvest$deadline <- Sys.time() + seconds
  before <- list(options = options(), attached = search())
  on.exit(tidy_after_file(before))
  setwd(dirname(file))
  set.seed(1, "default", "default", "default")
  sink(nullfile())
  setTimeLimit(elapsed = seconds)
  runner <- switch(framework,
    testthat = run_testthat,
    tinytest = run_tinytest,
    run_statements
  )
  tryCatch(suppressMessages(runner(file)), error = note_problem)
  setTimeLimit()
  list(
    calls = lapply(harvest$calls, as.list), counts = as.list(harvest$counts),
    problem = harvest$problem, is_late = Sys.time() > harvest$deadline
  )
}

note_problem <- function(error) {
  if (is.null(harvest$problem)) harvest$problem <- conditionMessage(error)[1]
}

# The statements after one that fails may not need it. Those after an endless one get a moment more.
run_statements <- function(file) {
  for (statement in parse(file, encoding = "UTF-8")) {
    left <- as.numeric(harvest$deadline) - as.numeric(Sys.time())
    if (call_name(statement) %in% c("q", "quit") || left <= -seconds_after_limit) break
    if (left <= 0) setTimeLimit(elapsed = left + seconds_after_limit)
    tryCatch(eval(statement, globalenv()), error = note_problem)
  }
}

run_testthat <- function(file) {
  results <- testthat::test_file(
    file,
    reporter = "silent", package = harvest$package, load_package = "installed",
    env = new.env(parent = harvest$namespace)
  )
  for (test in results) {
    for (result in test$results) if (inherits(result, "expectation_error")) note_problem(result)
  }
}

run_tinytest <- function(file) {
  library("tinytest")
  tinytest::run_test_file(file, verbose = 0)
}

tidy_after_file <- function(before) {
  setTimeLimit()
  while (sink.number()) sink()
  grDevices::graphics.off()
  rm(list = global_names(), envir = globalenv())
  detach_all_but(before$attached)
  options(before$options)
}

# The first statement of each watched function.
note_call <- function(name) {
  count <- c(harvest$counts[[name]], 0)[1] + 1
  harvest$counts[[name]] <- count
  if (count > calls_looked_at && count < harvest$next_look[[name]]) {
    return()
  }
  harvest$next_look[[name]] <- count * 1.1
  frame <- parent.frame()
  typed <- sys.call(sys.parent())
  caller <- parent.frame(2)
  entry <- list2env(tryCatch(
    describe_arguments(supplied_arguments(name, typed, frame, caller)),
    error = function(error) list(obstacle = "an argument has no value outside the call")
  ))
  entry$name <- name
  entry$outcome <- "unknown" # It stays so if the function sets an on.exit() of its own.
  harvest$calls[[length(harvest$calls) + 1]] <- entry
  # A call that fails has no value, and returnValue() then gives its own argument.
  start <- list(time = Sys.time(), state = globalenv()$.Random.seed)
  finish <- as.call(list(note_return, entry, start, as.call(list(returnValue, harvest))))
  do.call(on.exit, list(finish, TRUE), envir = frame)
}

note_return <- function(entry, start, value) {
  entry$outcome <- if (is.null(value)) "nothing" else "returned"
  if (identical(value, harvest)) entry$outcome <- "failed"
  entry$seconds <- as.numeric(Sys.time()) - as.numeric(start$time)
  entry$drew <- !identical(start$state, globalenv()$.Random.seed)
  if (entry$seconds > 0.1) compiler::enableJIT(3) # This package is one that repays compiling.
}

# The values of the arguments that the caller gave, each under a name.
supplied_arguments <- function(name, typed, frame, caller) {
  f <- harvest$unchanged[[name]]
  arguments <- list()
  for (formal in names(match.call(f, typed, FALSE, caller))[-1]) {
    if (formal == "...") {
      arguments <- c(arguments, eval(quote(list(...)), frame))
    } else if (eval(as.call(list(missing, as.name(formal))), frame)) {
      # The caller has passed on an argument that it was not given, but that may have a default.
      try(arguments[formal] <- list(get(formal, frame)), silent = TRUE)
    } else {
      arguments[formal] <- list(get(formal, frame))
    }
  }
  with_names_for_dots(arguments, name, f)
}

# What goes into a generic's `...` gets the name that the method has for it, or else `...1`.
with_names_for_dots <- function(arguments, name, f) {
  if (is.null(names(arguments))) names(arguments) <- character(length(arguments))
  unnamed <- which(!nzchar(names(arguments)))
  if (length(unnamed)) {
    formals <- names(formals(method_for(name, f, arguments[[1]])))
    before_dots <- formals[cumsum(formals == "...") == 0]
    free <- setdiff(before_dots[-1], c(names(arguments), names(formals(f))))
    names(arguments)[unnamed] <- c(free, paste0("...", seq_along(unnamed)))[seq_along(unnamed)]
  }
  arguments
}

# The arguments as bytes and the `form` of the call, or else the `obstacle` to their crossing.
describe_arguments <- function(arguments) {
  for (name in names(arguments)) {
    value <- arguments[[name]]
    if (inherits(value, "formula")) {
      environment(arguments[[name]]) <- globalenv()
    } else if (!is.null(obstacle <- obstacle_in(value))) {
      verb <- if (is.list(value)) "holds" else "is"
      return(list(obstacle = sprintf("`%s` %s %s", name, verb, obstacle)))
    }
  }
  if (anyDuplicated(names(arguments))) {
    return(list(obstacle = "two arguments have one name"))
  }
  bytes <- if (utils::object.size(arguments) <= most_argument_bytes) serialize(arguments, NULL)
  if (is.null(bytes) || length(bytes) > most_argument_bytes) {
    return(list(obstacle = "the arguments take over 1 MB"))
  }
  forms <- vapply(arguments, form_of_argument, "")
  list(
    bytes = bytes, form = paste(names(arguments), forms, collapse = "; "),
    lengths = lapply(Filter(is.atomic, arguments), length)
  )
}

obstacle_in <- function(x) {
  if (isS4(x)) {
    return("an S4 object")
  }
  switch(typeof(x),
    NULL = ,
    logical = ,
    integer = ,
    double = ,
    character = NULL,
    list = unlist(lapply(unclass(x), obstacle_in), use.names = FALSE)[1],
    closure = ,
    builtin = ,
    special = "a function",
    language = ,
    symbol = ,
    expression = "R code",
    environment = "an environment",
    paste("of type", typeof(x))
  )
}

# Calls of one form are likely to take one path through the function.
form_of_argument <- function(x) {
  if ((is.logical(x) || is.character(x)) && length(x) == 1) {
    return(paste(unclass(x)))
  }
  numbers <- if (is.numeric(x)) as.vector(unclass(x)) else 1
  finite <- numbers[is.finite(numbers)]
  facts <- c(length(finite) < length(numbers), any(finite < 0), any(finite != round(finite)))
  paste(c(class(x)[1], min(length(x), 2), facts), collapse = " ")
}
