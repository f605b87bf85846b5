# The start-up file of the interactive R that `twinsim replay --debug` opens.
.First <- function() {
  .First.sys()
  call <- readRDS(Sys.getenv("TWINSIM_CALL"))
  setwd(call$folder)
  # A script would run its own loop, so its packages and objects come with the call.
  if (is.null(call$objects)) source(call$path, keep.source = TRUE)
  for (package in rev(call$packages)) library(package, character.only = TRUE)
  list2env(as.list(call$objects), globalenv())
  assign(".Random.seed", call$seed, envir = globalenv())
  debugonce(get(call$name))
  try(do.call(call$name, call$arguments, envir = globalenv()))
  quit(save = "no")
}
