# Notices variables that a script's functions change, as with `<<-`.
#
# On one core, SimDesign runs all replicates in order and then `summarise`, so a script can pass
# values along in variables. twinsim runs replicates in any order and summarises them elsewhere.
# A variable that is set and used within one replicate does no harm, and neither does a cache.

# Returns the environments, besides the global one, in which the script may keep variables. Each
# has the name of the object that holds it, which is an environment or a function.
homes_of_state <- function() {
  call <- captured$call
  fixed <- if (is.list(call$fixed_objects)) unclass(call$fixed_objects)
  holders <- c(
    mget(setdiff(global_names(), names(simdesign_entries())), globalenv()), fixed,
    list(fixed_objects = call$fixed_objects),
    generate = call$generate, analyse = call$analyse, summarise = call$summarise
  )
  homes <- lapply(holders, function(x) if (is.function(x)) environment(x) else x)
  is_own <- function(home) typeof(home) == "environment" && !identical(topenv(home, NULL), home)
  Filter(is_own, homes)
}

# Returns the value of every variable by name. No value is copied, so this is quick.
script_state <- function() {
  contents <- function(home) {
    tryCatch(as.list.environment(home, all.names = TRUE, sorted = TRUE), error = function(e) NULL)
  }
  c(unguarded(mget(global_names(), globalenv())), lapply(captured$homes, contents))
}

# Returns the names of the variables that are no longer as script_state() found them `before`.
changed_since <- function(before) {
  now <- script_state()
  if (identical(now, before)) {
    return(character())
  }
  differs <- function(name) !identical(now[names(now) == name], before[names(before) == name])
  Filter(differs, sort(union(names(now), names(before)), method = "radix"))
}

# Returns the global names that some functions use, also through the script's other functions,
# unless those are `passed_over`.
names_used_by <- function(functions, passed_over = character()) {
  found <- character()
  pending <- Filter(function(f) typeof(f) == "closure", c(functions))
  while (length(pending)) {
    f <- pending[[1]]
    fixed <- c("fixed_objects", names(captured$call$fixed_objects))
    used <- c(suppressWarnings(codetools::findGlobals(f)), intersect(all.names(body(f)), fixed))
    new <- setdiff(used, c(found, passed_over))
    found <- c(found, new)
    helpers <- Filter(is_users, mget(intersect(new, global_names()), globalenv()))
    pending <- c(pending[-1], helpers)
  }
  found
}

# Stops if `summarise` uses a variable that replicates have `changed`. A helper that the replicates
# call too looks after its own variables, as one with a cache does.
refuse_state_for_summarise <- function(changed) {
  call <- captured$call
  if (length(changed) && is.null(captured$used_by_summarise)) {
    shared <- names_used_by(c(call$generate, call$analyse))
    shared_helpers <- Filter(function(name) is.function(globalenv()[[name]]), shared)
    captured$used_by_summarise <- names_used_by(call$summarise, shared_helpers)
  }
  for (name in intersect(changed, captured$used_by_summarise)) {
    stop(
      "`summarise` uses `", name, "`, which the replicates change. They run in other processes, ",
      "so return that value from `analyse`, or set it in `prepare`.",
      call. = FALSE
    )
  }
}
