# Making the R side of a port check into a function in the global environment, whatever its form:
# a package's function, a package's source, an expression, or a whole script.

original <- new.env()

# Returns the formals of the function that `name` then stands for.
define_original <- function(path, name, value) {
  if (!is.function(value)) stop("`", name, "` is not a function", call. = FALSE)
  assign(name, value, script(path))
  has_defaults(value)
}

use_package_function <- function(path, package, name) {
  # Formulas and functions among the arguments may need the package's other names.
  suppressPackageStartupMessages(library(package, character.only = TRUE))
  value <- get0(name, as.environment(paste0("package:", package)), inherits = FALSE)
  if (is.null(value)) value <- get0(name, asNamespace(package), inherits = FALSE)
  if (is.null(value)) stop("The package ", package, " has no function `", name, "`.", call. = FALSE)
  define_original(path, name, value)
}

parsed_block <- function(text, file) {
  statements <- tryCatch(
    parse(text = text, srcfile = srcfilecopy(file, text), keep.source = TRUE),
    error = function(error) stop(conditionMessage(error), call. = FALSE)
  )
  if (!length(statements)) stop(file, " holds no code.", call. = FALSE)
  srcrefs <- attr(statements, "srcref")
  structure(as.call(c(as.name("{"), as.list(statements))), srcref = c(srcrefs[1], srcrefs))
}

as_function <- function(block, arguments) {
  formals <- rep(list(substitute()), length(arguments))
  names(formals) <- arguments
  made <- as.function(c(formals, block), globalenv())
  structure(made, srcref = attr(block, "srcref")[[1]])
}

use_expression <- function(path, name, text, arguments) {
  define_original(path, name, as_function(parsed_block(text, "--r"), unlist(arguments)))
}

# The statements are kept as the body of a function, where their branches get marks.
use_whole_script <- function(path, name, file, text, variables) {
  note_read(file)
  statements <- paste0(name, "_statements")
  define_original(path, statements, as_function(parsed_block(text, basename(file)), NULL))
  variables <- unlist(variables)
  define_original(path, name, function(...) {
    kept <- mget(c(name, statements), globalenv())
    rm(list = setdiff(global_names(), names(kept)), envir = globalenv())
    on.exit(list2env(kept, globalenv()))
    list2env(list(...), globalenv())
    eval(body(kept[[statements]]), globalenv())
    spelt <- chartr(".", "_", global_names())
    found <- ifelse(
      variables %in% global_names(), variables, global_names()[match(variables, spelt)]
    )
    if (anyNA(found)) {
      stop(basename(file), " makes no variable `", variables[is.na(found)][1], "`.", call. = FALSE)
    }
    structure(mget(found, globalenv()), names = variables)
  })
}

# Runs a package's files as scripts, with what it imports in reach. Returns its functions.
use_package_source <- function(path, folder) {
  home <- script(path)
  fields <- read.dcf(file.path(folder, "DESCRIPTION"), c("Depends", "Collate"))
  depends <- trimws(sub("[(].*", "", strsplit(fields[[1]], ",")[[1]]))
  for (package in setdiff(depends, c("R", NA))) library(package, character.only = TRUE)
  if (file.exists(file.path(folder, "NAMESPACE"))) {
    for (from in parseNamespaceFile(basename(folder), dirname(folder))$imports) import_into(from)
  }
  data <- list.files(file.path(folder, c("R", "data")), "[.](rda|RData)$", full.names = TRUE)
  for (file in data) load(file, home)
  files <- sort(list.files(file.path(folder, "R"), "[.][RrSsq]$"), method = "radix")
  if (!is.na(fields[[2]])) files <- union(scan(text = fields[[2]], what = "", quiet = TRUE), files)
  for (file in files) source(file.path(folder, "R", file), encoding = "UTF-8")
  own <- Filter(function(f) is.function(f) && is_users(f), mget(global_names(), home))
  structure(lapply(own, has_defaults), names = as.character(names(own)))
}

import_into <- function(from) {
  package <- from[[1]]
  wanted <- if (length(from) == 2 && is.null(from$except)) from[[2]]
  if (is.null(wanted)) {
    library(package, character.only = TRUE, exclude = if (is.list(from)) from$except)
  }
  for (name in wanted) assign(name, getExportedValue(package, name), globalenv())
}

# `folder`, if any, is where the original looks for its data files.
begin_check <- function(seed, folder) {
  original$folder <- folder
  original$attached <- search()
  original$options <- options()
  hook_samplers(seed)
}

# So that a check's result does not depend on the checks before it.
end_check <- function() {
  unmark_branches()
  unhook_samplers()
  detach_all_but(original$attached)
  options(original$options)
  mem.maxVSize(Inf)
  original$folder <- NULL
}

detach_all_but <- function(attached) {
  for (name in setdiff(search(), attached)) {
    suppressWarnings(detach(name, character.only = TRUE, force = TRUE))
  }
}

# The names in a function, and in the user's functions that it can reach.
words_of <- function(path, name) {
  home <- script(path)
  words <- character()
  waiting <- c(name, paste0(name, "_statements"))
  while (length(waiting)) {
    words <- c(words, waiting)
    found <- Filter(is.function, mget(intersect(waiting, global_names()), home))
    waiting <- setdiff(unlist(lapply(found, words_in), use.names = FALSE), words)
  }
  as.list(sort(words, method = "radix"))
}

words_in <- function(f) all.names(body(f))
