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
  arm_guards(request_state$guarded)
  globalenv()
}

global_names <- function() setdiff(names(globalenv()), ".Random.seed")

put_away <- function() {
  if (!is.null(in_use$script)) in_use$script$objects <- unguarded(mget(global_names(), globalenv()))
  rm(list = global_names(), envir = globalenv())
  guards$armed <- character()
  in_use$script <- NULL
}

run_globally <- function(code) eval(code, globalenv())

each_statement <- function(statements, path, run) {
  for (i in seq_along(statements)) run(statements, i, path)
}

# Returns the file's functions in the order in which it defines them, with their arguments. With a
# `seed`, whatever its top level draws is the same in every session. `options` may have the working
# `folder`, what opening_statements() takes, and the `fits` of the config.
# `steps` decides which statements are run, and `evaluate` runs one.
load_script <- function(path, text, seed = NULL, options = NULL, evaluate = run_globally,
                        steps = each_statement) {
  note_read(path)
  put_away()
  setwd(c(options$folder, dirname(path))[1])
  if (!is.null(seed)) set.seed(seed, "default", "default", "default")
  # They share the file's first line, so that its lines keep their numbers.
  text <- paste(c(opening_statements(options, path), text), collapse = "; ")
  statements <- tryCatch(
    parse(text = text, srcfile = srcfilecopy(basename(path), text), keep.source = TRUE),
    error = function(error) stop(conditionMessage(error), call. = FALSE)
  )
  defined <- character()
  request_state$ran <- list()
  steps(statements, path, function(statements, i, path) {
    force(i)
    delayedAssign(
      "statement", located(statements[[i]], attr(statements, "srcref")[[i]]),
      assign.env = request_state
    )
    note_statements(statements[i], path)
    place <- length(request_state$ran)
    looked_up <- looked_up_by(statements[[i]], evaluate)
    request_state$ran[[place]]$looked_up <- looked_up
    defined <<- c(defined, by_line(setdiff(global_names(), defined)))
  })
  request_state$statement <- NULL
  defined <- union(defined, global_names()) # `steps` may define some after the last statement.
  defined <- c(defined, vapply(options$fits, define_fit, ""))
  grDevices::graphics.off()
  in_use$script <- scripts[[path]] <- list2env(list(
    folder = getwd(), statements = statements, ran = request_state$ran,
    generator = globalenv()$.Random.seed,
    # Whether source() of the file would make all that its functions need.
    is_plain_file = !length(unlist(options[c("functions", "source", "script_args", "fits")]))
  ))
  request_state$ran <- NULL
  functions <- Filter(is.function, mget(intersect(defined, global_names()), globalenv()))
  guards$armed <- character() # Reading the globals has spent their guards.
  structure(lapply(functions, has_defaults), names = as.character(names(functions)))
}

# The code for the config's `script_args` and `source`. Being statements of the file, they count for
# its results as any others do.
opening_statements <- function(options, path) {
  loading <- function(name) {
    if (dir.exists(name)) bquote(pkgload::load_all(.(name), quiet = TRUE)) else call("source", name)
  }
  statements <- lapply(options$source, loading)
  base::options(twinsim.command = NULL)
  if (length(options$script_args)) {
    command <- c("R", "--no-echo", "--no-restore", "--file=", "--args", unlist(options$script_args))
    statements <- c(call("options", twinsim.command = command), statements)
    supply_command_args(paste0("--file=", path))
  }
  vapply(statements, function(code) paste(deparse(code), collapse = " "), "")
}

# It is R's own function that changes, since packages such as optparse call that one.
supply_command_args <- function(file) {
  changed <- base::commandArgs
  body(changed) <- bquote({
    words <- replace(getOption("twinsim.command", character(5)), 4, .(file))
    if (trailingOnly) words[-(1:5)] else words
  })
  replace_binding("commandArgs", changed, baseenv())
}

note_statements <- function(statements, path, globally = TRUE) {
  entry <- function(code) list(code = code, file = basename(path), globally = globally)
  request_state$ran <- c(request_state$ran, lapply(statements, entry))
}

# A file that is sourced while another loads is code of the study's. At any other time, and if it
# cannot be parsed here, it counts as a data file does.
note_sourced <- function(file, local) {
  if (is.null(request_state$ran) || !is.character(file) || length(users_paths(file)) != 1) {
    return()
  }
  statements <- tryCatch(parse(file, keep.source = FALSE), condition = function(...) NULL)
  if (is.null(statements)) {
    note_statements(list(call("source", basename(file))), file, globally = FALSE)
  } else {
    note_paths("code", file)
    note_statements(statements, file, globally = isFALSE(local))
  }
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

watch_source <- function() {
  prepend_to_base("source", as.call(list(note_sourced, quote(file), quote(local))))
  # So that errors in a sourced file name their lines too.
  changed <- base::source
  formals(changed)$keep.source <- TRUE
  replace_binding("source", changed, baseenv())
}
