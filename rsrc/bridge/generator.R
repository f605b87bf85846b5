# R's generator while a study runs. A call that seeds it, changes its kind or forks has disturbed
# it, and the next replicate then starts from a seed of its own.

plain_set_seed <- base::set.seed # as it is before watch_generator()

# set.seed() keeps the generator's kind, so first the kind that the file chose is put back.
start_stream <- function(seed, replicate = 0) {
  if (!is.null(in_use$script$generator)) {
    assign(".Random.seed", in_use$script$generator, envir = globalenv())
  }
  plain_set_seed((seed + replicate^3 * 48271 + replicate * 1103515245) %% 2147483647)
  globalenv()$.Random.seed
}

watch_generator <- function() {
  prepend_to_base("set.seed", as.call(list(note_disturbance, quote(list(seed)))))
  changes_kind <- quote(!is.null(c(kind, normal.kind, sample.kind)))
  prepend_to_base("RNGkind", call("if", changes_kind, as.call(list(note_disturbance))))
  # A child draws without moving its parent's generator on.
  setHook(packageEvent("parallel", "onLoad"), function(...) {
    prepend_to_base("mcfork", as.call(list(note_disturbance)), asNamespace("parallel"))
  })
}

note_disturbance <- function(seed = NULL) {
  run <- request_state$run
  if (is.null(run)) {
    return()
  }
  force(seed) # It may itself be drawn.
  if (!run$disturbed) run$before <- globalenv()$.Random.seed
  if (!run$disturbed || !is.null(seed)) {
    run$seed <- if (!is.null(seed)) toString(suppressWarnings(as.integer(seed[[1]])))
    run$call <- Find(function(call) !is.null(attr(call, "srcref")), sys.calls(), right = TRUE)
  }
  run$disturbed <- TRUE
}

# Once the call has returned. A seed is marked by a word of the state that stays the same for
# hundreds of draws, and has no mark if the old state has been put back.
settle_disturbance <- function(run) {
  now <- globalenv()$.Random.seed
  restored <- !is.null(run$seed) && identical(now, run$before)
  srcref <- attr(run$call, "srcref")
  line <- if (is.null(srcref)) "a package" else line_of(srcref)
  code <- strtrim(trimws(c(as.character(srcref), "")[1]), 100)
  mark <- if (!is.null(run$seed) && !restored) as.numeric(now[4])
  run$disturbances[[length(run$disturbances) + 1]] <- list(run$done - 1, line, code, run$seed, mark)
  run$disturbed <- !restored
}
