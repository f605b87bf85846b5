# Calling a whole routine of a loaded file, for the check of its port.

# The defaults of a function that are plain constants.
constant_defaults <- function(path, name) {
  Filter(function(x) is.atomic(x) && length(x) == 1, as.list(formals(script(path)[[name]])))
}

# Calls a function of a loaded file with a list of arguments. Those in `code` are given as text,
# and stand in the call as if they had been typed there.
call_script <- function(path, name, arguments = list(), code = list()) {
  home <- script(path)
  if (!is.null(original$folder)) setwd(original$folder)
  # R would wait for a second call before compiling a function that is not global.
  if (has_loop(home[[name]])) home[[name]] <- compiler::cmpfun(home[[name]])
  if (is.null(names(arguments)) && !length(code)) {
    return(do.call(name, as.list(arguments), envir = home))
  }
  given <- arguments_by_symbol(arguments, code)
  eval(as.call(c(as.name(name), given)), list2env(as.list(arguments), parent = home))
}

# By symbol, so that the data are not part of the call that messages show.
arguments_by_symbol <- function(arguments, code) {
  given <- sapply(as.character(names(arguments)), as.name, simplify = FALSE)
  given[names(code)] <- lapply(code, str2lang)
  given
}

has_loop <- function(f) {
  typeof(f) == "closure" && typeof(.Internal(bodyCode(f))) != "bytecode" &&
    any(c("for", "while", "repeat") %in% all.names(body(f)))
}

# The code for a string that spells a formula or the name of a function; NULL for any other.
as_code <- function(path, text) {
  home <- script(path)
  if (nzchar(text) && nchar(text) < 200 && exists(text, home, mode = "function")) {
    return(deparse(as.name(text), backtick = TRUE))
  }
  if (call_name(tryCatch(str2lang(text), error = function(error) NULL)) == "~") text
}

limit_memory <- function(path, megabytes) mem.maxVSize(megabytes)

# The settings by which R's iterative fits decide to stop, made far stricter.
tight_settings <- list(
  glm.control = list(epsilon = 1e-30, maxit = 100), nls.control = list(tol = 1e-7),
  uniroot = list(tol = 1e-13), optimize = list(tol = 1e-11), optimise = list(tol = 1e-11),
  integrate = list(rel.tol = 1e-11), nlm = list(gradtol = 1e-10, steptol = 1e-10),
  optim = list(control = quote(list(reltol = 1e-15, factr = 10, maxit = 5000)))
)

# As run_routine(), with fits that go on for longer.
run_tightened <- function(...) {
  usual <- mget(names(tight_settings), asNamespace("stats"))
  tight <- usual
  for (name in names(tight)) {
    formals(tight[[name]])[names(tight_settings[[name]])] <- tight_settings[[name]]
  }
  swap_everywhere(usual, tight)
  on.exit(swap_everywhere(tight, usual))
  run_routine(...)
}
