# Answers the requests of twinsim.r.session. All files in this folder share one environment,
# which users' code cannot see.

bridge <- environment()
request_state <- list2env(list(reads = new.env()))

prepare_r <- function() {
  options(device = function(...) grDevices::pdf(NULL), warn = 1, keep.source = FALSE)
  watch_reads()
  watch_source()
  watch_generator()
  for (name in c("quit", "q")) {
    prepend_to_base(name, as.call(list(say_who_quits)))
  }
}

# Makes one of R's own functions evaluate `first` before its own body, whoever calls it.
prepend_to_base <- function(name, first, where = baseenv()) {
  changed <- where[[name]]
  body(changed) <- call("{", first, body(changed))
  replace_binding(name, changed, where)
}

replace_binding <- function(name, value, where) {
  unlockBinding(name, where)
  assign(name, value, envir = where)
  lockBinding(name, where)
}

say_who_quits <- function() {
  calls <- user_calls()
  cat(c("", "quit() was called.", calls), sep = "\n", file = stderr())
}

serve <- function(bytes) {
  request <- unserialize(bytes)
  request_state$warnings <- character()
  request_state$reads <- new.env()
  request_state$failure <- NULL
  request_state$statement <- request_state$ran <- request_state$looked_up <- NULL
  request_state$guarded <- unlist(request[[4]])
  value <- tryCatch(
    withCallingHandlers(
      plain(do.call(request[[1]], c(request[[2]], request[[3]]), envir = bridge)),
      error = note_error,
      warning = note_warning
    ),
    error = function(error) {
      # An overflow of the stack leaves no room for a calling handler.
      if (is.null(request_state$failure)) note_error(error)
      request_state$failed <- TRUE
      NULL
    }
  )
  failure <- if (isTRUE(request_state$failed)) request_state$failure
  request_state$failed <- FALSE
  request_state$guarded <- NULL
  note_packages()
  reads <- as.list(union(ls(request_state$reads), reads_of_forks()))
  reply <- list(value, failure, as.list(request_state$warnings), reads)
  serialize(reply, NULL, xdr = FALSE, version = 2)
}

note_error <- function(error) {
  calls <- user_calls()
  request_state$failure <- paste(c(describe(error, "Error"), calls), collapse = "\n")
}

note_warning <- function(warning) {
  if (length(request_state$warnings) < 20) {
    request_state$warnings <- union(request_state$warnings, describe(warning, "Warning"))
  }
  # Under options(warn = 2), the user wants an error.
  if (getOption("warn") < 2) tryInvokeRestart("muffleWarning")
}

versions <- function(...) {
  installed <- function(package) {
    description <- system.file("DESCRIPTION", package = package)
    if (nzchar(description)) read.dcf(description, "Version")[[1]]
  }
  c(
    list(R = paste(R.version$major, R.version$minor, sep = "."), rpy2 = bridge$rpy2_version),
    sapply(c(...), installed, simplify = FALSE)
  )
}
