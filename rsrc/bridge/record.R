# Recording what R's samplers return, for twinsim.ports. The samplers are wrapped only between
# hook_samplers() and unhook_samplers(), and a wrapper never changes what its sampler draws.

tape <- new.env()
tape$running <- FALSE
most_draws <- 2e7
most_calls <- 1e6

# Samplers that take their parameters as they come.
simple_samplers <- c(
  "rnorm", "rlnorm", "runif", "rexp", "rcauchy", "rlogis", "rweibull", "rpois", "rbinom",
  "rgeom", "rhyper", "rmultinom"
)

# The others ask which arguments are missing. Noncentral t, F and beta are made of other samplers.
special_wrappers <- function() {
  list(
    rgamma = function(n, shape, rate = 1, scale = 1 / rate) {
      if (missing(scale)) {
        record("rgamma", list(n, shape, 1 / rate), rgamma(n, shape, rate))
      } else if (missing(rate)) {
        record("rgamma", list(n, shape, scale), rgamma(n, shape, scale = scale))
      } else {
        record("rgamma", list(n, shape, scale), rgamma(n, shape, rate, scale))
      }
    },
    rchisq = function(n, df, ncp = 0) {
      if (missing(ncp)) {
        return(record("rchisq", list(n, df), rchisq(n, df)))
      }
      record("rnchisq", list(n, df, ncp), rchisq(n, df, ncp))
    },
    rt = function(n, df, ncp) {
      if (missing(ncp)) record("rt", list(n, df), rt(n, df)) else rt(n, df, ncp)
    },
    rf = function(n, df1, df2, ncp) {
      if (missing(ncp)) record("rf", list(n, df1, df2), rf(n, df1, df2)) else rf(n, df1, df2, ncp)
    },
    rbeta = function(n, shape1, shape2, ncp = 0) {
      if (!missing(ncp)) {
        return(rbeta(n, shape1, shape2, ncp))
      }
      record("rbeta", list(n, shape1, shape2), rbeta(n, shape1, shape2))
    },
    rnbinom = function(n, size, prob, mu) {
      if (missing(mu)) {
        return(record("rnbinom", list(n, size, prob), rnbinom(n, size, prob)))
      }
      record("rnbinom", list(n, size, size / (size + mu)), rnbinom(n, size, prob, mu))
    },
    # sample() calls this, so indices are recorded whatever is sampled.
    sample.int = function(n, size = n, replace = FALSE, prob = NULL, ...) {
      force(n)
      name <- if (isTRUE(replace || size[1] == 1)) "sample" else "arrangement"
      record(name, list(size, n, prob), sample.int(n, size, replace, prob, ...))
    },
    # The signs of eigenvectors are arbitrary, so a port can follow mvrnorm() only if it is told.
    eigen = function(x, ...) {
      found <- eigen(x, ...)
      if (tape$running) tape$eigen <- list(x, found)
      found
    },
    # A fixed seed inside a routine would make all its calls one and the same.
    set.seed = function(seed, ...) {
      tape$seeded <- isTRUE(tape$seeded) || !is.null(seed)
      if (is.null(tape$seed)) {
        return(set.seed(seed, ...))
      }
      note_unrecorded()
      seed <- mixed_seed(if (is.null(seed)) rng_mark() else seed)
      set.seed(seed, ...)
      if (length(tape$seeds) < 4) tape$seeds <- union(tape$seeds, seed)
      note_jump()
      invisible()
    }
  )
}

mixed_seed <- function(seed) {
  (tape$seed + (trunc(as.numeric(seed[[1]])) %% 2147483647) * 48271 + 1) %% 2147483647
}

simple_wrapper <- function(name, original) {
  symbols <- lapply(names(formals(original)), as.name)
  body(original) <- call(
    "record", name, as.call(c(quote(list), symbols)), as.call(c(as.name(name), symbols))
  )
  original
}

make_wrappers <- function() {
  wrappers <- special_wrappers()
  # The wrappers live in this environment, where a sampler's name still means the sampler.
  originals <- list2env(
    mget(c(simple_samplers, names(wrappers)), bridge, inherits = TRUE),
    parent = bridge
  )
  for (name in simple_samplers) wrappers[[name]] <- simple_wrapper(name, originals[[name]])
  tape$wrappers <- lapply(wrappers, `environment<-`, originals)
  tape$originals <- as.list(originals)
}

# Packages hold copies of what they import, so every copy is swapped.
swap_everywhere <- function(old, new) {
  packages <- lapply(setdiff(loadedNamespaces(), "base"), function(x) parent.env(asNamespace(x)))
  for (where in c(baseenv(), asNamespace("stats"), as.environment("package:stats"), packages)) {
    for (name in intersect(names(old), names(where))) {
      if (identical(where[[name]], old[[name]])) replace_binding(name, new[[name]], where)
    }
  }
}

# Call this before the user's file is loaded, so that `draw <- rnorm` there gets the wrapper.
hook_samplers <- function(seed) {
  if (is.null(tape$wrappers)) make_wrappers()
  set.seed(seed, "default", "default", "default")
  tape$chains <- utils::hashtab()
  tape$sites <- utils::hashtab()
  swap_everywhere(tape$originals, tape$wrappers)
}

unhook_samplers <- function() {
  swap_everywhere(tape$wrappers, tape$originals)
  grDevices::graphics.off()
  NULL
}

# `draw` is evaluated here, after `given`, whose values may themselves be drawn.
record <- function(sampler, given, draw) {
  if (!tape$running) {
    return(draw)
  }
  force(given)
  if (!identical(.GlobalEnv$.Random.seed, tape$state)) note_unrecorded()
  site <- 0
  if (tape$with_sites) {
    chain <- sys.calls()[tape$outer_frames]
    site <- utils::gethash(tape$chains, chain)
    if (is.null(site)) site <- new_site(chain)
  }
  tape$add(list(sampler, site, tape$state[2:3], draw, given))
  tape$state <- .GlobalEnv$.Random.seed
  if (!is.null(tape$eigen) && sampler == "rnorm") note_eigen(tape$eigen[[1]], tape$eigen[[2]])
  if (tape$nudge && is.double(draw)) nudged(draw) else draw
}

# Draws moved in their last bits, which shows what in a result is rounding noise.
nudged <- function(draw) {
  steps <- 1 + floor(4 * ((abs(draw) * 7919.123 * tape$nudge) %% 1))
  ifelse(draw == round(draw), draw, draw * (1 + steps * .Machine$double.eps))
}

note_eigen <- function(x, found) {
  tape$eigen <- NULL
  last <- length(tape$roots)
  usable <- is.double(found$vectors) && is.matrix(x) && nrow(x) <= 500 && last < 2000
  if (usable && !(last && identical(tape$roots[[last]][[1]], unname(x)))) {
    scales <- rep(sqrt(pmax(found$values, 0)), each = nrow(x))
    tape$roots[[last + 1]] <- list(unname(x), found$vectors * scales, found$vectors)
  }
}

# A site is the chain of calls, less those whose text holds data that change from call to call.
new_site <- function(chain) {
  built <- which(vapply(chain, call_name, "") %in% c("do.call", "mapply", ".mapply")) + 1
  key <- chain[setdiff(seq_along(chain), built)]
  site <- utils::gethash(tape$sites, key, utils::numhash(tape$sites))
  utils::sethash(tape$sites, key, site)
  if (utils::numhash(tape$chains) < 1000) utils::sethash(tape$chains, chain, site)
  site
}

rng_mark <- function(state = .GlobalEnv$.Random.seed[2:3]) sum(state * c(1, 1024), na.rm = TRUE)

note_unrecorded <- function() {
  if (!identical(.GlobalEnv$.Random.seed, tape$state)) {
    tape$unrecorded <- TRUE
    note_jump()
  }
}

note_jump <- function() {
  tape$state <- .GlobalEnv$.Random.seed
  if (tape$running) tape$jumps[[length(tape$jumps) + 1]] <- c(tape$count(), rng_mark())
}

start_tape <- function() {
  entries <- list()
  count <- 0
  draws <- 0
  tape$add <- function(entry) {
    count <<- count + 1
    draws <<- draws + length(entry[[4]])
    entries[[count]] <<- entry
    if (draws > most_draws || count > most_calls) {
      entries <<- list()
      tape$running <- FALSE
    }
  }
  tape$count <- function() count
  tape$entries <- function() entries
  tape$jumps <- tape$roots <- list()
  tape$eigen <- NULL
  tape$unrecorded <- FALSE
  tape$state <- .GlobalEnv$.Random.seed
  tape$running <- TRUE
}

# One call of a user's function on its own seed. `detail` says what to record: "nothing", "draws",
# or "sites", which adds their call sites and takes twice as long. With "as seeded", nothing is
# recorded and set.seed() is left alone. A `nudge` above 0 moves the draws in their last bits.
# `objects` are the arguments that R made itself, as value_of_code() gave them.
run_routine <- function(path, name, arguments, seed, detail, code = list(), nudge = 0,
                        objects = list()) {
  arguments <- with_objects(arguments, objects)
  on.exit({
    tape$running <- FALSE
    tape$seed <- NULL
  })
  set.seed(seed)
  take_reached()
  tape$seed <- if (detail != "as seeded") seed
  tape$seeds <- seed
  tape$seeded <- FALSE
  tape$nudge <- nudge
  taped <- detail %in% c("draws", "sites")
  if (taped) start_tape()
  tape$with_sites <- detail == "sites"
  tape$outer_frames <- -seq_len(sys.nframe())
  value <- call_script(path, name, arguments, code)
  reply <- list(value = annotated(value), reached = take_reached(), seeded = tape$seeded)
  if (taped && !nudge) c(reply, tape_contents()) else reply
}

tape_contents <- function() {
  note_unrecorded()
  entries <- tape$entries()
  list(
    samplers = by_sampler(entries), roots = tape$roots, seeds = as.list(tape$seeds),
    unrecorded = tape$unrecorded, too_long = !tape$running,
    repeated = tape$running && went_back(entries)
  )
}

# Whether the generator returned to a state that it had drawn from, so that draws repeat.
went_back <- function(entries) {
  jumps <- do.call(rbind, tape$jumps)
  if (is.null(jumps)) {
    return(FALSE)
  }
  first_use <- match(jumps[, 2], vapply(entries, function(entry) rng_mark(entry[[3]]), 0))
  any(first_use <= jumps[, 1] & jumps[, 1] < length(entries), na.rm = TRUE)
}

# The entries as a few long vectors per sampler, which cross the bridge quickly.
by_sampler <- function(entries) {
  fields <- matrix(as.list(unlist(entries, recursive = FALSE)), nrow = 5)
  lapply(split(seq_along(entries), as.character(fields[1, ])), function(at) {
    given <- matrix(unlist(fields[5, at], recursive = FALSE, use.names = FALSE), ncol = length(at))
    list(
      order = at,
      sites = as.numeric(fields[2, at]),
      draws = joined(fields[4, at]),
      parameters = lapply(seq_len(nrow(given))[-1], function(row) joined(given[row, ]))
    )
  })
}

joined <- function(vectors) {
  list(as.numeric(unlist(vectors, use.names = FALSE)), lengths(vectors, use.names = FALSE))
}
