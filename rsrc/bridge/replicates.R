# Calls a study's function once per replicate, with failures and warnings as data.

# The data of the latest replicates stay here, since several methods take them in turn.
held <- new.env()
callers <- new.env()

hold_data <- function(id, data, count, stacked) {
  held$items <- if (stacked) split_replicates(data, count) else data
  held$id <- id
  NULL
}

split_replicates <- function(x, count) {
  if (is.list(x)) {
    return(.mapply(list, lapply(x, split_replicates, count), NULL))
  }
  shape <- dim(x)[-1]
  if (length(shape) == 0) {
    return(as.list(x))
  }
  dim(x) <- c(count, prod(shape))
  rows <- lapply(seq_len(count), function(i) x[i, ])
  if (length(shape) > 1) lapply(rows, array, shape) else rows
}

holds <- function(id) identical(id, held$id)

held_data <- function() held$items

held_bytes <- function() {
  size <- function(x) if (is.list(x)) sum(vapply(x, size, 0)) else 8 * length(x)
  size(held$items) %/% length(held$items)
}

call_once <- function(path, name, values, seed) {
  set.seed(seed)
  caller(path, name, values, FALSE)()
}

sets_seed <- function(path, name) "set.seed" %in% all.names(body(script(path)[[name]]))

# function(data) name(data = data, n = n, ...). It is reused, or R would compile it every time.
caller <- function(path, name, values, with_data) {
  home <- script(path)
  arguments <- c(if (with_data) "data", names(values))
  key <- paste(c(path, name, arguments), collapse = "\n")
  f <- callers[[key]]
  if (is.null(f) || !identical(parent.env(environment(f)), home)) {
    f <- function(data) NULL
    body(f, envir = new.env(parent = home)) <- as.call(
      c(as.name(name), sapply(arguments, as.name, simplify = FALSE))
    )
    callers[[key]] <- f
  }
  list2env(values, environment(f))
  f
}

# `job` has path, name, values, counts, seeds, and optionally: `data` (the id of the held data),
# `hold` (an id under which to hold the results), `skip` (replicates that crash R), `marker` (a
# file for the number of the replicate under way) and `capture` (a file for the last call).
run_replicates <- function(job) {
  if (!is.null(job$data) && !holds(job$data)) {
    return(NULL)
  }
  step <- caller(job$path, job$name, job$values, !is.null(job$data))
  run <- each_replicate(step, if (!is.null(job$data)) held$items, job)
  outcome <- list(
    failed = messages_of(run$failed), warned = messages_of(run$warned),
    traceback = run$traceback, drew = run$drew
  )
  if (is.null(job$hold)) {
    outcome$parts <- as_parts(run$results)
  } else {
    hold_data(job$hold, run$results[is.na(run$failed) & !run$skipped], NULL, FALSE)
  }
  outcome
}

messages_of <- function(messages) {
  at <- which(!is.na(messages))
  list(as.list(at - 1), as.list(messages[at]))
}

each_replicate <- function(step, items, job) {
  n <- sum(job$counts)
  results <- vector("list", n)
  failed <- warned <- rep(NA_character_, n)
  seeds <- rep(NA_real_, n)
  seeds[(cumsum(job$counts) - job$counts + 1)[job$counts > 0]] <- job$seeds[job$counts > 0]
  skipped <- seq_len(n) %in% (job$skip + 1)
  plain_turn <- is.na(seeds) & !skipped & is.null(job$marker) & is.null(job$capture)
  traceback <- ""
  seeded <- NULL
  drew <- FALSE
  i <- 0L
  has_drawn <- function() !is.null(seeded) && !identical(seeded, globalenv()$.Random.seed)
  prepare_turn <- function() {
    if (!is.na(seeds[i])) {
      drew <<- drew || has_drawn()
      set.seed(seeds[i])
      seeded <<- globalenv()$.Random.seed
    }
    if (!is.null(job$marker)) cat(i - 1, file = job$marker)
    captured <- !is.null(job$capture) && i == n
    if (captured) capture_call(job, items[[i]])
    !skipped[i] && !captured
  }
  on_warning <- function(warning) {
    if (is.na(warned[i])) warned[i] <<- describe(warning, "Warning")
    if (getOption("warn") < 2) tryInvokeRestart("muffleWarning")
  }
  on_error <- function(error) {
    # Listing the calls is slow, and only the first failure or a replay's last is ever shown.
    if (!nzchar(traceback) || i == n) {
      calls <- user_calls()
      traceback <<- paste(c(describe(error, "Error"), calls), collapse = "\n")
    }
  }
  # Handlers are set up once, and again only after an error: they cost more than a small method.
  carry_on <- function() {
    while (i < n) {
      i <<- i + 1L
      if (plain_turn[i] || prepare_turn()) {
        data <- items[[i]]
        results[i] <<- list(step(data))
      }
    }
  }
  while (i < n) {
    tryCatch(
      withCallingHandlers(carry_on(), warning = on_warning, error = on_error),
      error = function(error) failed[i] <<- describe(error, "Error")
    )
  }
  list(
    results = results, failed = failed, warned = warned, skipped = skipped,
    traceback = traceback, drew = drew || has_drawn()
  )
}

capture_call <- function(job, data) {
  arguments <- c(if (!is.null(job$data)) list(data = data), job$values)
  seed <- globalenv()$.Random.seed
  saveRDS(list(path = job$path, name = job$name, arguments = arguments, seed = seed), job$capture)
}

# One part if all results have the same form, else one each. A malformed part is a message.
as_parts <- function(results) {
  attempt <- function(some) {
    tryCatch(list(length(some), stack_results(some)), error = function(error) {
      list(length(some), conditionMessage(error))
    })
  }
  whole <- attempt(results)
  if (is.character(whole[[2]])) lapply(results, function(one) attempt(list(one))) else list(whole)
}

# NULL, a matrix with a row per replicate, or a named list of such.
stack_results <- function(results) {
  sizes <- lengths(results)
  present <- sizes > 0 & !is.na(results)
  if (!any(present)) {
    return(NULL)
  }
  given <- results[present]
  first <- given[[1]]
  if (is.array(first)) given <- lapply(given, aperm) # by rows, as NumPy flattens
  flat <- unlist(given, recursive = FALSE)
  labels <- if (is.list(first) || !is.array(first)) names(first)
  regular <- all(sizes[present] == length(first)) && is.list(flat) == is.list(first) &&
    (is.array(first) || identical(names(flat), rep(labels, length(given))))
  if (!regular) stop("results of different forms")
  if (is.list(first)) {
    return(stack_fields(flat, labels, present))
  }
  if (!is.numeric(flat) && !is.logical(flat)) {
    stop("a ", class(first)[1], ", where a number or a vector of numbers belongs")
  }
  stacked <- matrix(NA_real_, length(results), length(first), dimnames = list(NULL, labels))
  stacked[present, ] <- matrix(as.numeric(flat), ncol = length(first), byrow = TRUE)
  stacked
}

stack_fields <- function(flat, labels, present) {
  if (is.null(labels) || !all(nzchar(labels)) || anyDuplicated(labels)) {
    stop("a list whose elements do not each have a name, such as `estimate` or `se`")
  }
  flat <- unname(flat)
  lapply(structure(seq_along(labels), names = labels), function(j) {
    field <- vector("list", length(present))
    field[present] <- flat[seq.int(j, length(flat), by = length(labels))]
    stack_results(field)
  })
}
