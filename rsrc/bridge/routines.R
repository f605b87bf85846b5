# Calling a whole routine of a loaded file, for the check of its port.

# The defaults of a function that are plain constants.
constant_defaults <- function(path, name) {
  Filter(function(x) is.atomic(x) && length(x) == 1, as.list(formals(script(path)[[name]])))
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
