# Calls a study's function once per replicate, with failures and warnings as data.

# The data of the latest replicates stay here, since several methods take them in turn.
held <- new.env()
loops <- new.env()

hold_data <- function(id, data, count, stacked) {
  held$items <- if (stacked) split_replicates(data, count) else data
  held$id <- id
  NULL
}

split_replicates <- function(x, count) {
  if (is.list(x)) {
    items <- .mapply(list, lapply(x, split_replicates, count), NULL)
    if (is.data.frame(x)) {
      rows <- .set_row_names(NROW(items[[1]][[1]]))
      frame <- list(names = names(x), class = "data.frame", row.names = rows)
      items <- lapply(items, `attributes<-`, frame)
    }
    return(items)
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

# Which parts of the first replicate's data are data frames, and which are other lists.
held_form <- function() {
  form <- function(x) if (is.data.frame(x)) "frame" else if (is.list(x)) lapply(unclass(x), form)
  form(held$items[[1]])
}

held_bytes <- function() {
  size <- function(x) if (is.list(x)) sum(vapply(x, size, 0)) else 8 * length(x)
  size(held$items) %/% length(held$items)
}

call_once <- function(path, name, values, seed, globals = list()) {
  home <- script(path)
  start_stream(seed)
  with_globals(globals, eval(call_by_names(name, names(values)), values, home))
}

# Evaluates `code` with some globals set. Then it puts them back, with the `further` ones that the
# code sets, so that no other function finds the values that were meant for this one.
with_globals <- function(values, code, further = NULL) {
  names <- c(names(values), further)
  if (length(names)) {
    before <- unguarded(mget(intersect(names, global_names()), globalenv()))
    on.exit({
      forget(names)
      list2env(before, globalenv())
      guards$armed <- setdiff(guards$armed, names)
    })
    list2env(as.list(values), globalenv())
  }
  code
}

defined_at <- function(path, name) {
  srcref <- attr(script(path)[[name]], "srcref")
  if (is.null(srcref)) basename(path) else line_of(srcref)
}

# name(n = n, ...), which reads better in a message than the values would.
call_by_names <- function(name, arguments) {
  as.call(c(as.name(name), sapply(as.character(arguments), as.name, simplify = FALSE)))
}

# What supplies each of the arguments or globals that differ between replicates, or that are the
# script's own. A source is "data", "data$PART", "data$POSITION",
# "replicate" or the name of a global.
source_code <- function(source) {
  if (startsWith(source, "data$")) {
    part <- substring(source, 6)
    is_position <- grepl("^[0-9]+$", part)
    if (is_position) call("[[", quote(data), as.numeric(part)) else call("$", quote(data), part)
  } else if (source == "replicate") {
    quote(.replicate)
  } else {
    as.name(source)
  }
}

# The code that makes one call of a job's function, once `data` and `.replicate` are set.
call_of_job <- function(job) {
  named <- as.list(call_by_names(job$name, names(job$values)))
  call <- as.call(c(named, lapply(job$sources, source_code)))
  set_global <- function(name, source) bquote(assign(.(name), .(source_code(source)), .GlobalEnv))
  settings <- Map(set_global, names(job$global_sources), job$global_sources)
  if (length(settings)) as.call(c(as.name("{"), unname(settings), call)) else call
}

# A compiled loop around the call, which costs a fraction of calling through a closure. It shows
# its frame to `.run`, so that handlers can see how far it has come.
loop_for <- function(job) {
  home <- script(job$path)
  call <- call_of_job(job)
  key <- paste(c(job$path, as_text(call)), collapse = "\n")
  if (!identical(loops[[key]]$script, in_use$script)) {
    compiled <- structure(list(compiler::cmpfun(home[[job$name]])), names = job$name)
    loop <- function(.items, .run) NULL
    body(loop, envir = new.env(parent = list2env(compiled, parent = home))) <- bquote({
      .results <- vector("list", length(.items))
      .run$frame <- environment()
      .marker <- .run$marker
      for (.i in seq_along(.items)) {
        if (!is.null(.marker)) .marker(.i)
        data <- .items[[.i]]
        .(if (!is.null(job$numbers)) quote(.replicate <- .run$numbers[.run$done + .i]))
        .result <- .(call)
        if (!is.null(.result)) .results[[.i]] <- .result
        if (.run$disturbed) break
      }
    })
    loops[[key]] <- list(script = in_use$script, loop = compiler::cmpfun(loop))
  }
  list2env(job$values, environment(loops[[key]]$loop))
  loops[[key]]$loop
}

# `job` has path, name, values, counts, seeds, and optionally: `data` (the id of the held data),
# `hold` (an id under which to hold the results), `skip` (replicates that crash R), `marker` (a
# file for the number of the replicate under way), `capture` (a file for the last call), `sources`
# and `global_sources` (see source_code()), `globals` (values to set), `numbers` (of the replicates)
# and `wanted` (if the results are to be sent as they are).
run_replicates <- function(job) {
  if (!is.null(job$data) && !holds(job$data)) {
    return(NULL)
  }
  items <- if (is.null(job$data)) vector("list", sum(job$counts)) else held$items
  script(job$path)
  run <- with_globals(job$globals, each_replicate(job, items), names(job$global_sources))
  outcome <- list(
    failed = messages_of(run$failed), warned = messages_of(run$warned),
    message = messages_of(run$message), traceback = run$traceback, drew = run$drew,
    disturbances = run$disturbances
  )
  if (is.null(job$hold)) {
    if (is.null(job$wanted)) {
      outcome$parts <- as_parts(run$results)
    } else {
      outcome$results <- lapply(run$results, as_returned, unlist(job$wanted))
    }
  } else {
    drawn <- is.na(run$failed)
    drawn[job$skip + 1] <- FALSE
    hold_data(job$hold, run$results[drawn], NULL, FALSE)
  }
  outcome
}

messages_of <- function(messages) {
  at <- which(!is.na(messages))
  list(as.list(at - 1), as.list(messages[at]))
}

each_replicate <- function(job, items) {
  loop <- loop_for(job)
  n <- length(items)
  run <- list2env(list(traceback = "", drew = FALSE, total = n, done = 0, disturbances = list()))
  run$failed <- run$warned <- run$message <- rep(NA_character_, n)
  run$numbers <- job$numbers
  request_state$run <- run
  on.exit(request_state$run <- NULL)
  if (!is.null(job$marker)) {
    marker <- file(job$marker, "wb")
    on.exit(close(marker), add = TRUE)
    run$marker <- function(i) {
      seek(marker, 0)
      writeBin(as.integer(run$done + i - 1), marker)
      flush(marker)
    }
  }
  run$results <- vector("list", n)
  for (block in seq_along(job$counts)) run_block(job, block, loop, items, run)
  run
}

run_block <- function(job, block, loop, items, run) {
  first <- run$done
  end <- first + job$counts[block]
  skipped <- c(job$skip + 1, if (!is.null(job$capture)) run$total)
  run$disturbed <- TRUE
  while (run$done < end) {
    if (run$disturbed) seeded <- start_stream(job$seeds[block], run$done - first)
    run$disturbed <- FALSE
    if (run$done + 1 == run$total && !is.null(job$capture)) capture_call(job, items[[run$total]])
    last <- min(end, skipped[skipped > run$done] - 1)
    some <- list(NULL)
    if (last > run$done) some <- until_stopped(loop, items[(run$done + 1):last], run)
    run$results[run$done + seq_along(some)] <- some
    run$done <- run$done + length(some)
    if (run$disturbed) settle_disturbance(run)
    run$drew <- run$drew || !identical(seeded, globalenv()$.Random.seed)
  }
}

# The results up to and including the first that fails or disturbs the generator. Handlers cost more
# than a small method does, so they are not set up for each replicate.
until_stopped <- function(twinsim_loop, items, run) {
  turn <- function() run$done + run$frame$.i
  on_warning <- function(warning) {
    if (is.na(run$warned[turn()])) run$warned[turn()] <- describe(warning, "Warning")
    if (getOption("warn") < 2) tryInvokeRestart("muffleWarning")
  }
  on_message <- function(message) {
    # A package greets once in a session, in whichever replicate happens to come first there.
    if (is.na(run$message[turn()]) && !inherits(message, "packageStartupMessage")) {
      run$message[turn()] <- trimws(paste(conditionMessage(message), collapse = "\n"))
    }
  }
  on_error <- function(error) {
    # Listing the calls is slow, and only the first failure or a replay's last is ever shown.
    if (!nzchar(run$traceback) || turn() == run$total) {
      calls <- user_calls()
      calls <- calls[!grepl("twinsim_loop(", calls, fixed = TRUE)]
      run$traceback <- paste(c(describe(error, "Error"), calls), collapse = "\n")
    }
  }
  tryCatch(
    withCallingHandlers(
      twinsim_loop(items, run),
      warning = on_warning, message = on_message, error = on_error
    ),
    error = function(error) run$failed[turn()] <- describe(error, "Error")
  )
  run$frame$.results[seq_len(run$frame$.i)]
}

capture_call <- function(job, data) {
  last <- list(data = data, .replicate = job$numbers[length(job$numbers)])
  value_of_source <- function(source) eval(source_code(source), last, globalenv())
  call <- list(
    path = job$path, folder = getwd(), name = job$name, seed = globalenv()$.Random.seed,
    arguments = c(lapply(job$sources, value_of_source), job$values)
  )
  if (!in_use$script$is_plain_file) {
    call$objects <- unguarded(mget(global_names(), globalenv()))
    call$objects[names(job$global_sources)] <- lapply(job$global_sources, value_of_source)
    call$packages <- .packages()
  }
  saveRDS(call, job$capture)
}

# One part if all results have the same form, else one each. A malformed part is a message.
as_parts <- function(results) {
  several <- which(lengths(results) > 1)
  frames <- several[vapply(results[several], is.object, NA)]
  results[frames] <- lapply(results[frames], function(x) if (is.data.frame(x)) untidy(x) else x)
  attempt <- function(some) {
    tryCatch(list(length(some), stack_results(some)), error = function(error) {
      list(length(some), conditionMessage(error))
    })
  }
  whole <- attempt(results)
  if (!is.character(whole[[2]])) {
    return(list(whole))
  }
  # A result that is no numbers comes too, since its text may be an outcome.
  lapply(results, function(one) {
    part <- attempt(list(one))
    if (is.character(part[[2]]) && is.list(one)) c(part, list(as_returned(one))) else part
  })
}

# A data frame such as broom::tidy() gives, less the text that labels it. Several rows are named by
# their `term`. Text that stands for an output, or for all numbers, stays and is refused.
untidy <- function(frame) {
  outputs <- c(
    "estimate", "std.error", "se", "df", "conf.low", "conf.high", "p.value", "reject", "covered"
  )
  has_numbers <- vapply(frame, is_numbers, NA)
  is_output <- names(frame) %in% c(outputs, "lower", "upper", "p_value")
  columns <- as.list(frame)[has_numbers | is_output]
  if (!length(columns)) columns <- as.list(frame)
  if (nrow(frame) < 2 || is.null(frame[["term"]])) {
    return(columns)
  }
  lapply(columns[names(columns) %in% outputs], structure, names = as.character(frame[["term"]]))
}

# NULL, a matrix with a row per replicate, or a named list of such.
stack_results <- function(results, key = NULL) {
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
    stop(not_numbers(first, key), ", where a number or a vector of numbers belongs")
  }
  stacked <- matrix(NA_real_, length(results), length(first), dimnames = list(NULL, labels))
  stacked[present, ] <- matrix(as.numeric(flat), ncol = length(first), byrow = TRUE)
  stacked
}

not_numbers <- function(x, key) {
  what <- if (is.character(x) || is.factor(x)) "text" else paste("a", class(x)[1])
  keys <- c(key, if (is.null(key)) utils::head(names(x), 4))
  paste0(what, if (length(keys)) paste0(" for ", toString(paste0("`", keys, "`"))))
}

stack_fields <- function(flat, labels, present) {
  if (is.null(labels) || !all(nzchar(labels)) || anyDuplicated(labels)) {
    stop("a list whose elements do not each have a name, such as `estimate` or `se`")
  }
  flat <- unname(flat)
  lapply(structure(seq_along(labels), names = labels), function(j) {
    field <- vector("list", length(present))
    field[present] <- flat[seq.int(j, length(flat), by = length(labels))]
    stack_results(field, labels[j])
  })
}
