# Errors and warnings as text, with the user's calls and none of the bridge's.

# A condition in one line, as R prints it.
describe <- function(condition, kind) {
  call <- conditionCall(condition)
  ours <- is.null(call) || call_name(call) %in% c("eval", "doTryCatch", "withCallingHandlers")
  where <- if (ours) "" else paste(" in", one_line(call))
  paste0(kind, where, ": ", paste(conditionMessage(condition), collapse = "\n"))
}

call_name <- function(call) {
  if (is.call(call) && is.name(call[[1]])) as.character(call[[1]]) else ""
}

one_line <- function(call) {
  if (is.call(call) && is.function(call[[1]])) call[[1]] <- as.name(name_in_scripts(call[[1]]))
  attributes(call) <- NULL
  lines <- deparse(call, width.cutoff = 80L, nlines = 2L)
  if (length(lines) > 1 || nchar(lines[1]) > 100) paste(strtrim(lines[1], 100), "...") else lines
}

# do.call() leaves a function, and not its name, in the call.
name_in_scripts <- function(f) {
  home <- environment(f)
  names <- if (is_users(f)) names(home)
  c(unguarded(Find(function(name) identical(home[[name]], f), names)), "FUN")[1]
}

is_users <- function(f) typeof(f) == "closure" && identical(topenv(environment(f)), globalenv())

is_ours <- function(f) {
  where <- environment(f)
  while (is.environment(where) && !identical(where, emptyenv())) {
    if (identical(where, bridge)) {
      return(TRUE)
    }
    where <- parent.env(where)
  }
  FALSE
}

# Lines that list the calls under way, from the user's outermost one. Call it from a handler.
# The first frames, up to the one numbered `after`, are left out.
user_calls <- function(after = 0) {
  calls <- sys.calls()
  frames <- which(seq_along(calls) > after)
  # Endless recursion has thousands of frames, of which the ends tell all.
  if (length(frames) > 120) frames <- frames[c(1:60, length(frames) - 59:0)]
  functions <- lapply(frames, sys.function)
  from_script <- !vapply(calls[frames], function(call) is.null(attr(call, "srcref")), NA)
  begun <- cumsum(from_script | vapply(functions, is_users, NA)) > 0
  plumbing <- c(".handleSimpleError", "tryCatchList", "tryCatchOne", "doTryCatch", "eval")
  called <- vapply(calls[frames], call_name, "")
  # A wrapped sampler is ours, but the call of it is the user's.
  ours <- vapply(functions, is_ours, NA) & !(from_script & called %in% names(draw_log$wrappers))
  shown <- begun & !ours & !called %in% plumbing
  lines <- vapply(calls[frames[shown]], function(x) located(x, attr(x, "srcref")), "")
  lines <- c(request_state$statement, lines)
  if (length(lines) > 12) lines <- c(lines[1:6], "...", lines[length(lines) - 4:0])
  if (length(lines)) c("R calls, the innermost last:", paste0("  ", lines))
}

located <- function(call, srcref) {
  if (is.null(srcref)) {
    return(one_line(call))
  }
  paste0(line_of(srcref), ": ", one_line(call))
}

line_of <- function(srcref) {
  sprintf("%s, line %d", basename(attr(srcref, "srcfile")$filename), srcref[[1]])
}
