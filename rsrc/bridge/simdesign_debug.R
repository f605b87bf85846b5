# Finds the call of a script's function that `twinsim replay --debug` is to stop in.

# Runs the replicate that capture_call() saved in `file`, and left out of the job under way. The
# file then holds the first call that raised an error, or else that of the first analysis to run.
prepare_debugging <- function(file) {
  at <- readRDS(file)$arguments$at
  last <- length(at$replicates)
  run <- list2env(list(warned = rep(NA_character_, last), traceback = "", total = last))
  if (is.null(captured$job)) captured$job <- new_job(at, run)
  job <- captured$job
  job$run <- run
  calls <- list()
  job$before_call <- function(f, arguments) {
    call <- call_to_debug(f, arguments, file)
    saveRDS(call, file) # in case R dies in it
    is_analysis <- "dat" %in% names(arguments)
    calls[[length(calls) + 1]] <<- list(call = call, rank = if (is_analysis) 2 else 3)
  }
  job$after_error <- function(is_skip) calls[[length(calls)]]$rank <<- if (is_skip) 4 else 1
  begin_replicate(job, last)
  try(run_in_simdesign(job), silent = TRUE)
  request_state$run <- NULL
  saveRDS(calls[[which.min(vapply(calls, `[[`, 0, "rank"))]]$call, file)
}

# The call as debug.Rprofile reads it. Its session gets the script's objects from a stand-in script,
# since the real one would run the whole simulation.
call_to_debug <- function(f, arguments, file) {
  objects <- mget(setdiff(global_names(), names(simdesign_entries())), globalenv())
  state <- list(objects = c(objects, .debugged = f), packages = rev(.packages()))
  path <- paste0(file, ".R")
  writeLines(deparse(quote(local({
    state <- readRDS(Sys.getenv("TWINSIM_CALL"))$state
    for (package in state$packages) library(package, character.only = TRUE)
    list2env(state$objects, globalenv())
  }))), path)
  seed <- globalenv()$.Random.seed
  list(
    path = path, folder = getwd(), name = ".debugged", arguments = arguments, seed = seed,
    state = state
  )
}
