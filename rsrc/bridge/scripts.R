# Users' R files, each in an environment of its own, and a note of the files that R reads.

scripts <- new.env()
mirrored <- new.env()
first_folder <- getwd()

# The environment of a loaded file. The file's folder becomes the working directory, so that
# its functions find their data files.
script <- function(path) {
  if (!startsWith(path, "/")) path <- file.path(first_folder, path)
  loaded <- scripts[[path]]
  if (is.null(loaded)) loaded <- scripts[[normalizePath(path, mustWork = FALSE)]]
  if (is.null(loaded)) stop(path, " has not been loaded", call. = FALSE)
  setwd(loaded$folder)
  if (!identical(mirrored$home, loaded$home)) mirror(loaded$home)
  loaded$home
}

load_script <- function(path, text) {
  note_read(path)
  # The parent holds `source`, where rm(list = ls()) does not reach it.
  home <- new.env(parent = new.env(parent = globalenv()))
  attr(home, "script") <- TRUE
  assign("source", source_into(home), envir = parent.env(home))
  setwd(dirname(path))
  statements <- tryCatch(
    parse(text = text, srcfile = srcfilecopy(basename(path), text), keep.source = TRUE),
    error = function(error) stop(conditionMessage(error), call. = FALSE)
  )
  for (i in seq_along(statements)) {
    delayedAssign(
      "statement", located(statements[[i]], attr(statements, "srcref")[[i]]),
      assign.env = request_state
    )
    mirror(home)
    eval(statements[[i]], home)
  }
  request_state$statement <- NULL
  grDevices::graphics.off()
  scripts[[path]] <- list(home = home, folder = getwd())
  functions <- mirror(home)
  structure(lapply(functions, has_defaults), names = as.character(names(functions)))
}

# Code in packages looks for S3 methods, and functions named by a string, in the global
# environment. So that holds copies of the functions of the file in use, and of no other.
mirror <- function(home) {
  functions <- Filter(is.function, as.list(home, all.names = TRUE, sorted = TRUE))
  rm(list = intersect(mirrored$names, names(globalenv())), envir = globalenv())
  if (length(functions)) list2env(functions, globalenv())
  mirrored$names <- names(functions)
  mirrored$home <- home
  functions
}

has_defaults <- function(f) {
  arguments <- as.list(formals(args(f)))
  given <- lapply(arguments, function(default) !identical(default, substitute()))
  structure(given, names = as.character(names(arguments)))
}

# The defaults of a function that are plain constants.
constant_defaults <- function(path, name) {
  Filter(function(x) is.atomic(x) && length(x) == 1, as.list(formals(script(path)[[name]])))
}

# What source() would put in the global environment goes into the file's own.
source_into <- function(home) {
  function(file, local = FALSE, ..., keep.source = TRUE) {
    if (isTRUE(local)) local <- parent.frame()
    if (isFALSE(local) || identical(local, globalenv())) local <- home
    base::source(file, local = local, ..., keep.source = keep.source)
  }
}

# Base R's readers, from source() to readRDS(), all open one of these connections.
watch_reads <- function() {
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    prepend_to_base(name, as.call(list(note_read, quote(description), quote(open))))
  }
  # Compiled readers, as in data.table, readr and haven, open none, but look the file up first.
  prepend_to_base("normalizePath", as.call(list(note_read, quote(path))))
  prepend_to_base("file.info", as.call(list(note_read, quote(c(...)))))
}

real_path <- base::normalizePath # as it is before watch_reads()

note_read <- function(path, open = "") {
  if (!is.character(path) || length(path) != 1 || grepl("^[wa]", open[1])) {
    return()
  }
  if (file.exists(path) && !dir.exists(path)) {
    # Under its own name too, in case that is a link and comes to lead elsewhere.
    named <- path.expand(path)
    if (!startsWith(named, "/")) named <- file.path(getwd(), named)
    path <- real_path(path)
    own <- paste0(real_path(c(R.home(), .libPaths(), tempdir()), mustWork = FALSE), "/")
    if (!any(startsWith(path, c(own, "/dev/", "/proc/", "/sys/", "/etc/")))) {
      request_state$files <- union(request_state$files, c(path, named))
    }
  }
}

# Calls a function of a loaded file with a list of arguments.
call_script <- function(path, name, arguments = list()) {
  home <- script(path)
  # R would wait for a second call before compiling a function that is not global.
  if (has_loop(home[[name]])) home[[name]] <- compiler::cmpfun(home[[name]])
  if (is.null(names(arguments))) {
    return(do.call(name, arguments, envir = home))
  }
  # By symbol, so that the data are not part of the call that messages show.
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  eval(as.call(c(as.name(name), symbols)), list2env(arguments, parent = home))
}

has_loop <- function(f) {
  typeof(f) == "closure" && typeof(.Internal(bodyCode(f))) != "bytecode" &&
    any(c("for", "while", "repeat") %in% all.names(body(f)))
}
