# Notices variables that a script's functions change, as with `<<-`.
#
# On one core, SimDesign runs all replicates in order and then `summarise`, so a script can pass
# values along in variables. twinsim runs replicates in any order and summarises them elsewhere.
# A variable that is set and used within one replicate does no harm, and neither does a cache.

longest_list_searched <- 1000 # A longer one is taken to hold data, and no environments.

# Returns the environments, besides the global one, that some named `objects` lead to. Code reaches
# an environment object by that object's name, which it then has here. One that encloses a function
# has no name, since code names its variables one by one.
homes_in <- function(objects) {
  homes <- list()
  seen <- new.env()
  visit <- function(x, name) {
    if (is.function(x)) {
      visit(environment(x), "")
    } else if (typeof(x) == "list" && length(x) <= longest_list_searched) {
      Map(visit, unclass(x), rep_len(name, length(x)))
    } else if (typeof(x) == "environment" && !is_shared_home(x)) {
      key <- paste(format.default(x), name)
      if (is.null(seen[[key]])) {
        seen[[key]] <- TRUE
        homes <<- c(homes, structure(list(x), names = name))
        held <- contents_of(x)
        Map(visit, held, if (nzchar(name)) rep_len(name, length(held)) else names(held))
        if (!nzchar(name)) visit(parent.env(x), "")
      }
    }
  }
  Map(visit, objects, names(objects))
  homes
}

is_shared_home <- function(home) identical(home, emptyenv()) || identical(topenv(home, NULL), home)

contents_of <- function(home) {
  tryCatch(as.list.environment(home, all.names = TRUE, sorted = TRUE), error = function(e) list())
}

# A list of fixed objects is taken apart, since code names its elements.
named_fixed_objects <- function(fixed) {
  is_named <- typeof(fixed) == "list" && !is.null(names(fixed)) && all(nzchar(names(fixed)))
  if (is_named) unclass(fixed) else list(fixed_objects = fixed)
}

homes_of_script <- function() {
  functions <- captured$call[c("generate", "analyse", "summarise")]
  homes_in(c(mget(setdiff(global_names(), names(simdesign_entries())), globalenv()), functions))
}

# Returns the value of every variable by name. No value is copied, so this is quick.
script_state <- function() {
  homes <- c(captured$homes, captured$prepared$homes)
  held <- lapply(homes, contents_of)
  encloses <- !nzchar(names(homes))
  globals <- unguarded(mget(global_names(), globalenv()))
  c(globals, held[!encloses], do.call(c, unname(held[encloses])))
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

# Returns the outer names that some functions use, also through the script's other functions,
# unless those are `passed_over`. It has `all` of them, and those that are such `helpers`.
names_used_by <- function(functions, passed_over = character()) {
  found <- helper_names <- character()
  fixed <- c("fixed_objects", names(captured$prepared$fixed_objects))
  pending <- Filter(is_users, c(functions))
  while (length(pending)) {
    f <- pending[[1]]
    used <- c(suppressWarnings(codetools::findGlobals(f)), intersect(all.names(body(f)), fixed))
    new <- setdiff(used, c(found, passed_over))
    found <- c(found, new)
    helpers <- Filter(is_users, sapply(new, get0, environment(f), "function", simplify = FALSE))
    helper_names <- c(helper_names, names(helpers))
    pending <- c(pending[-1], helpers)
  }
  list(all = found, helpers = helper_names)
}

# Stops if `summarise` uses a variable that replicates have `changed`. A helper that the replicates
# call too looks after its own variables, as one with a cache does.
refuse_state_for_summarise <- function(changed) {
  call <- captured$call
  if (length(changed) && is.null(captured$used_by_summarise)) {
    shared <- unguarded(names_used_by(c(call$generate, call$analyse)))$helpers
    captured$used_by_summarise <- unguarded(names_used_by(call$summarise, shared))$all
  }
  for (name in intersect(changed, captured$used_by_summarise)) {
    stop(
      "`summarise` uses `", name, "`, which the replicates change. They run in other processes, ",
      "so return that value from `analyse`, or set it in `prepare`.",
      call. = FALSE
    )
  }
}

# Returns what `prepare()` does. Rows are prepared in any order, so if it changes a variable, a
# second call must leave the same for the script's other functions as the first.
prepare_repeatably <- function(prepare) {
  before <- script_state()
  found <- prepare()
  changed <- changed_since(before)
  if (!length(changed)) {
    return(found)
  }
  call <- captured$call
  used <- unguarded(names_used_by(c(call$generate, call$analyse, call$summarise)))$all
  left_by <- function(found) {
    variables <- script_state()[intersect(changed, used)]
    canonical_bytes(list(found$fixed_objects, variables), character())
  }
  first <- left_by(found)
  found <- prepare()
  if (!identical(left_by(found), first)) {
    stop(
      "it changes `", changed[1], "`, and gives another result when it is called again. Rows are ",
      "prepared in any order, so it must keep nothing between calls.",
      call. = FALSE
    )
  }
  found
}
