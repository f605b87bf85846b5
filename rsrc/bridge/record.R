# Recording what R's samplers return, for twinsim.ports. The samplers are wrapped only between
# hook_samplers() and unhook_samplers(), and a wrapper never changes what its sampler draws.

draw_log <- new.env()
draw_log$running <- FALSE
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
      if (draw_log$running) draw_log$eigen <- list(x, found)
      found
    },
    # A fixed seed inside a routine would make all its calls one and the same.
    set.seed = function(seed, ...) {
      draw_log$seeded <- isTRUE(draw_log$seeded) || !is.null(seed)
      if (is.null(draw_log$seed)) {
        return(set.seed(seed, ...))
      }
      note_unrecorded()
      seed <- mixed_seed(if (is.null(seed)) rng_mark() else seed)
      set.seed(seed, ...)
      if (length(draw_log$seeds) < 4) draw_log$seeds <- union(draw_log$seeds, seed)
      note_jump()
      invisible()
    }
  )
}

mixed_seed <- function(seed) {
  (draw_log$seed + (trunc(as.numeric(seed[[1]])) %% 2147483647) * 48271 + 1) %% 2147483647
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
  draw_log$wrappers <- lapply(wrappers, `environment<-`, originals)
  draw_log$originals <- as.list(originals)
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
  if (is.null(draw_log$wrappers)) make_wrappers()
  set.seed(seed, "default", "default", "default")
  draw_log$chains <- utils::hashtab()
  draw_log$sites <- utils::hashtab()
  swap_everywhere(draw_log$originals, draw_log$wrappers)
}

unhook_samplers <- function() {
  swap_everywhere(draw_log$wrappers, draw_log$originals)
  grDevices::graphics.off()
  NULL
}

# `draw` is evaluated here, after `given`, whose values may themselves be drawn.
record <- function(sampler, given, draw) {
  if (!draw_log$running) {
    return(draw)
  }
  force(given)
  if (!identical(.GlobalEnv$.Random.seed, draw_log$state)) note_unrecorded()
  site <- 0
  if (draw_log$with_sites) {
    chain <- sys.calls()[draw_log$outer_frames]
    site <- utils::gethash(draw_log$chains, chain)
    if (is.null(site)) site <- new_site(chain)
  }
  draw_log$add(list(sampler, site, draw_log$state[2:3], draw, given))
  draw_log$state <- .GlobalEnv$.Random.seed
  if (!is.null(draw_log$eigen) && sampler == "rnorm") {
    note_eigen(draw_log$eigen[[1]], draw_log$eigen[[2]])
  }
  if (draw_log$nudge && is.double(draw)) nudged(draw) else draw
}

# Draws moved in their last bits, which shows what in a result is rounding noise.
nudged <- function(draw) {
  steps <- 1 + floor(4 * ((abs(draw) * 7919.123 * draw_log$nudge) %% 1))
  ifelse(draw == round(draw), draw, draw * (1 + steps * .Machine$double.eps))
}

note_eigen <- function(x, found) {
  draw_log$eigen <- NULL
  last <- length(draw_log$roots)
  usable <- is.double(found$vectors) && is.matrix(x) && nrow(x) <= 500 && last < 2000
  if (usable && !(last && identical(draw_log$roots[[last]][[1]], unname(x)))) {
    scales <- rep(sqrt(pmax(found$values, 0)), each = nrow(x))
    draw_log$roots[[last + 1]] <- list(unname(x), found$vectors * scales, found$vectors)
  }
}

# A site is the chain of calls, less those whose text holds data that change from call to call.
new_site <- function(chain) {
  built <- which(vapply(chain, call_name, "") %in% c("do.call", "mapply", ".mapply")) + 1
  key <- chain[setdiff(seq_along(chain), built)]
  site <- utils::gethash(draw_log$sites, key, utils::numhash(draw_log$sites))
  utils::sethash(draw_log$sites, key, site)
  if (utils::numhash(draw_log$chains) < 1000) utils::sethash(draw_log$chains, chain, site)
  site
}

rng_mark <- function(state = .GlobalEnv$.Random.seed[2:3]) sum(state * c(1, 1024), na.rm = TRUE)

note_unrecorded <- function() {
  if (!identical(.GlobalEnv$.Random.seed, draw_log$state)) {
    draw_log$unrecorded <- TRUE
    note_jump()
  }
}

note_jump <- function() {
  draw_log$state <- .GlobalEnv$.Random.seed
  if (draw_log$running) {
    draw_log$jumps[[length(draw_log$jumps) + 1]] <- c(draw_log$count(), rng_mark())
  }
}

start_log <- function() {
  entries <- list()
  count <- 0
  draws <- 0
  draw_log$add <- function(entry) {
    count <<- count + 1
    draws <<- draws + length(entry[[4]])
    entries[[count]] <<- entry
    if (draws > most_draws || count > most_calls) {
      entries <<- list()
      draw_log$running <- FALSE
    }
  }
  draw_log$count <- function() count
  draw_log$entries <- function() entries
  draw_log$jumps <- draw_log$roots <- list()
  draw_log$eigen <- NULL
  draw_log$unrecorded <- FALSE
  draw_log$state <- .GlobalEnv$.Random.seed
  draw_log$running <- TRUE
}

# One call of a user's function on its own seed. `detail` says what to record: "nothing", "draws",
# or "sites", which adds their call sites and takes twice as long. With "as seeded", nothing is
# recorded and set.seed() is left alone. A `nudge` above 0 moves the draws in their last bits.
# `objects` are the arguments that R made itself, as value_of_code() gave them.
run_routine <- function(path, name, arguments, seed, detail, code = list(), nudge = 0,
                        objects = list()) {
  arguments <- with_objects(arguments, objects)
  on.exit({
    draw_log$running <- FALSE
    draw_log$seed <- NULL
  })
  set.seed(seed)
  take_reached()
  draw_log$seed <- if (detail != "as seeded") seed
  draw_log$seeds <- seed
  draw_log$seeded <- FALSE
  draw_log$nudge <- nudge
  with_draws <- detail %in% c("draws", "sites")
  if (with_draws) start_log()
  draw_log$with_sites <- detail == "sites"
  draw_log$outer_frames <- -seq_len(sys.nframe())
  value <- if (is.null(harvest$namespace)) {
    call_script(path, name, arguments, code)
  } else {
    call_export(name, arguments, code)
  }
  reply <- list(value = annotated(value), reached = take_reached(), seeded = draw_log$seeded)
  if (with_draws && !nudge) c(reply, log_contents()) else reply
}

log_contents <- function() {
  note_unrecorded()
  entries <- draw_log$entries()
  list(
    samplers = by_sampler(entries), roots = draw_log$roots, seeds = as.list(draw_log$seeds),
    unrecorded = draw_log$unrecorded, too_long = !draw_log$running,
    repeated = draw_log$running && went_back(entries)
  )
}

# Whether the generator returned to a state that it had drawn from, so that draws repeat.
went_back <- function(entries) {
  jumps <- do.call(rbind, draw_log$jumps)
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
