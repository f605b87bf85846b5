# The start-up file of the interactive R that `twinsim replay --debug` opens.
.First <- function() {
  .First.sys()
  call <- readRDS(Sys.getenv("TWINSIM_CALL"))
  source(call$path, chdir = TRUE, keep.source = TRUE)
  assign(".Random.seed", call$seed, envir = globalenv())
  debugonce(get(call$name))
  try(do.call(call$name, call$arguments, envir = globalenv()))
  quit(save = "no")
}
