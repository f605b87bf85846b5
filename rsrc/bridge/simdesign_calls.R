# Runs the replicates of a captured SimDesign script. SimDesign runs and judges each one. twinsim
# stands between it and the script's functions only to seed them, and to see their errors.

most_numbers <- 100 # of a result, in the table of replicates; Summarise gets all of it

# The global functions that run_replicates() calls. Their argument `at` has the design's `row`, a
# `seed` for `prepare`, and the numbers of the job's `replicates`, from 0. For `.replicate` it also
# has each replicate's `block`, its `offset` in that block, and each stream's `seeds` by block.
simdesign_entries <- function() list(.generate = generate_once, .replicate = replicate_once)

turn_in_job <- function(run) run$done + run$frame$.i

# Under its own name, so that a message reads "Error in Analyse(condition = condition, ...)".
call_as <- function(name, f, arguments) {
  call <- call_by_names(name, names(arguments))
  eval(call, arguments, list2env(structure(list(f), names = name), parent = globalenv()))
}

# Returns simdesign_prepare() for a row. `prepare` has a seed of its own, and leaves the generator
# as it was, so it does not matter in which replicate it is first needed.
prepared <- function(at) {
  if (!identical(captured$prepared$row, at$row)) {
    captured$prepared <- NULL
    state <- globalenv()$.Random.seed
    run <- request_state$run
    request_state$run <- NULL
    on.exit({
      request_state$run <- run
      assign(".Random.seed", state, envir = globalenv())
    })
    prepare <- function() {
      start_stream(at$seed)
      row <- captured$rows[[at$row]]
      suppressMessages(suppressWarnings(simdesign_prepare(captured$insides, row)))
    }
    found <- if (is.function(captured$call$prepare)) prepare_repeatably(prepare) else prepare()
    homes <- homes_in(named_fixed_objects(found$fixed_objects))
    captured$prepared <- c(found, list(row = at$row, homes = homes))
  }
  captured$prepared
}

generate_once <- function(at) {
  generate <- prepared(at)$generate
  before <- script_state()
  on.exit(captured$changed <- union(captured$changed, changed_since(before)))
  generate(as.integer(at$replicates[turn_in_job(request_state$run)] + 1))
}

# Returns the numbers of the replicate's result. The result itself is put by for take_replicates().
replicate_once <- function(at) {
  run <- request_state$run
  if (!identical(captured$job$run, run)) captured$job <- new_job(at, run)
  job <- captured$job
  begin_replicate(job, turn_in_job(run))
  result <- tryCatch(run_in_simdesign(job), error = function(error) note_failure(job, error))
  if (is.null(result)) {
    return(NULL)
  }
  assign(as.character(job$turn), as_bytes(without_timings(result)), envir = job$returned)
  numbers <- named_numbers(result)
  if (length(numbers) > most_numbers) numbers[seq_len(most_numbers)] else numbers
}

run_in_simdesign <- function(job) {
  if (is.null(job$replicate)) {
    job$replicate <- prepared(job$at)$replicate
    job$state_before <- script_state()
  }
  job$replicate(as.integer(job$at$replicates[job$turn] + 1))
}

as_bytes <- function(result) serialize(result, NULL, xdr = FALSE, version = 2)

# A stream is an environment with the generator's `state`. It stands in for the run while one of its
# functions is called, so that note_disturbance() tells which function has set a seed.
new_job <- function(at, run) {
  new_stream <- function(seeds) {
    list2env(list(seeds = seeds, disturbed = FALSE, disturbances = list(), drew = FALSE))
  }
  streams <- lapply(at$seeds, new_stream)
  returned <- new.env() # by turn; R would copy a list for each result
  list2env(list(at = at, run = run, streams = streams, block = 0, returned = returned))
}

begin_replicate <- function(job, turn) {
  block <- job$at$block[turn]
  for (stream in job$streams) {
    if (block != job$block || stream$needs_start) {
      stream$state <- start_stream(stream$seeds[block], job$at$offset[turn])
      stream$needs_start <- FALSE
    }
  }
  job$block <- block
  job$turn <- as.integer(turn)
  job$is_seeded <- FALSE
  job$calls <- NULL
}

note_failure <- function(job, error) {
  reason <- reason_to_redraw(error)
  if (is.null(reason)) {
    reason <- conditionMessage(error)
    replicate <- job$at$replicates[job$turn]
    # A row with fewer `replications` than another has replicates that nothing uses.
    if (is.null(job$fatal) && replicate < captured$rows[[job$at$row]]$replications) {
      job$fatal <- sprintf("replicate %d: %s", replicate, reason)
    }
  }
  run <- job$run
  run$failed[job$turn] <- reason
  if (wants_traceback(job)) run$traceback <- paste(c(reason, job$calls), collapse = "\n")
  NULL
}

# Listing the calls is slow, and only the first failure or a replay's last is ever shown.
wants_traceback <- function(job) !nzchar(job$run$traceback) || job$turn == job$run$total

# Ends a job. Returns each replicate's serialized result, what happened to each stream, the
# variables that the job has changed, and any error that would have ended SimDesign's run.
take_replicates <- function() {
  job <- captured$job
  captured$job <- NULL
  streams <- lapply(job$streams, function(stream) mget(c("disturbances", "drew"), stream))
  changed <- if (!is.null(job$state_before)) changed_since(job$state_before)
  captured$changed <- union(captured$changed, changed)
  refuse_state_for_summarise(captured$changed)
  turns <- as.character(seq_along(job$at$replicates))
  returned <- lapply(turns, function(turn) job$returned[[turn]])
  if (length(captured$changed)) { # A `summarise` that is written later must not use them either.
    noted <- function(bytes) as_bytes(`attr<-`(unserialize(bytes), "twinsim", captured$changed))
    is_stored <- lengths(returned) > 0
    returned[is_stored] <- lapply(returned[is_stored], noted)
  }
  list(returned = returned, streams = streams, changed = as.list(changed), fatal = job$fatal)
}

# Returns what SimDesign gets in place of the script's function `f`, which draws from the stream of
# this `number`. SimDesign passes `dat` only to an analysis.
in_between <- function(f, name, number, arguments) {
  call <- call_by_names(name, arguments)
  home <- list2env(structure(list(f), names = name), parent = globalenv())
  force(number)
  function(condition, dat, fixed_objects) {
    values <- mget(arguments)
    job <- captured$job
    if (is.null(job)) {
      return(eval(call, values, home))
    }
    stream <- job$streams[[number]]
    job$frame <- sys.nframe()
    enter_stream(job, stream)
    on.exit(leave_stream(job, stream))
    if (!is.null(job$before_call)) job$before_call(f, values)
    withCallingHandlers(eval(call, values, home), warning = see_warning, error = see_error)
  }
}

see_warning <- function(warning) {
  job <- captured$job
  run <- job$run
  if (is.na(run$warned[job$turn])) run$warned[job$turn] <- describe(warning, "Warning")
}

see_error <- function(error) {
  job <- captured$job
  is_skip <- any(endsWith(conditionMessage(error), "IF RAISED ERROR")) # as AnalyseIf() raises it
  if (!is.null(job$after_error)) job$after_error(is_skip)
  if (!is_skip && is.null(job$calls) && wants_traceback(job)) job$calls <- user_calls(job$frame)
}

# The generators share one stream, and each analysis has its own, so that an edit of one analysis
# changes no other function's draws. But once the script has set a seed, the rest of the replicate
# follows from that seed, as it does in SimDesign.
enter_stream <- function(job, stream) {
  if (!job$is_seeded) assign(".Random.seed", stream$state, envir = globalenv())
  stream$is_in_use <- !job$is_seeded
  request_state$run <- stream
}

leave_stream <- function(job, stream) {
  request_state$run <- job$run
  if (stream$disturbed) {
    stream$done <- job$turn
    settle_disturbance(stream)
    job$is_seeded <- job$is_seeded || (stream$disturbed && !is.null(stream$seed))
    stream$needs_start <- stream$needs_start || stream$disturbed
    stream$disturbed <- FALSE
  }
  if (stream$is_in_use) {
    state <- globalenv()$.Random.seed
    stream$drew <- stream$drew || !identical(state, stream$state)
    stream$state <- state
  }
}
