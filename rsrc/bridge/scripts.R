# Users' R files. Each runs in the global environment, as under Rscript. A session can hold several,
# so the objects of all but the one in use are put away.

scripts <- new.env()
in_use <- new.env()
first_folder <- getwd()

# Makes a loaded file the one in use, and returns the environment of its objects. Its folder becomes
# the working directory, so that its functions find their data files.
script <- function(path) {
  if (!startsWith(path, "/")) path <- file.path(first_folder, path)
  loaded <- scripts[[path]]
  if (is.null(loaded)) loaded <- scripts[[real_path(path, mustWork = FALSE)]]
  if (is.null(loaded)) stop(path, " has not been loaded", call. = FALSE)
  setwd(loaded$folder)
  if (!identical(in_use$script, loaded)) {
    put_away()
    list2env(loaded$objects, globalenv())
    in_use$script <- loaded
  }
  globalenv()
}

global_names <- function() setdiff(names(globalenv()), ".Random.seed")

put_away <- function() {
  if (!is.null(in_use$script)) in_use$script$objects <- mget(global_names(), globalenv())
  rm(list = global_names(), envir = globalenv())
  in_use$script <- NULL
}

# Returns the file's functions in the order in which it defines them, with their arguments. With a
# `seed`, whatever its top level draws is the same in every session.
load_script <- function(path, text, seed = NULL, run = function(code) eval(code, globalenv())) {
  note_read(path)
  put_away()
  setwd(dirname(path))
  if (!is.null(seed)) set.seed(seed, "default", "default", "default")
  statements <- tryCatch(
    parse(text = text, srcfile = srcfilecopy(basename(path), text), keep.source = TRUE),
    error = function(error) stop(conditionMessage(error), call. = FALSE)
  )
  defined <- character()
  for (i in seq_along(statements)) {
    delayedAssign(
      "statement", located(statements[[i]], attr(statements, "srcref")[[i]]),
      assign.env = request_state
    )
    run(statements[[i]])
    defined <- c(defined, by_line(setdiff(global_names(), defined)))
  }
  request_state$statement <- NULL
  grDevices::graphics.off()
  in_use$script <- scripts[[path]] <- list2env(list(
    folder = getwd(), statements = statements, sourced = sourced_beside(path),
    generator = globalenv()$.Random.seed
  ))
  functions <- Filter(is.function, mget(intersect(defined, global_names()), globalenv()))
  structure(lapply(functions, has_defaults), names = as.character(names(functions)))
}

# The statements of the other R files that this request has read.
sourced_beside <- function(path) {
  read <- grep("^file .*[.][Rr]$", sort(ls(request_state$reads), method = "radix"), value = TRUE)
  parsed <- function(file) tryCatch(as.list(parse(file)), condition = function(...) NULL)
  unlist(lapply(setdiff(substring(read, 6), path), parsed))
}

# One statement, such as source(), may define many functions.
by_line <- function(names) {
  line <- function(name) c(attr(globalenv()[[name]], "srcref"), NA)[1]
  names[order(vapply(names, line, 0), names, method = "radix")]
}

has_defaults <- function(f) {
  arguments <- as.list(formals(args(f)))
  given <- lapply(arguments, function(default) !identical(default, substitute()))
  structure(given, names = as.character(names(arguments)))
}

# So that errors in a sourced file name their lines too.
keep_sources <- function() {
  changed <- base::source
  formals(changed)$keep.source <- TRUE
  replace_binding("source", changed, baseenv())
}
