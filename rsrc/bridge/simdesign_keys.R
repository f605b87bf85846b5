# What the stored replicates of a SimDesign script rest on.

deciding_arguments <- c("generate", "analyse", "prepare", "fixed_objects", "control", "packages")

# The script's statements, where the call of runSimulation() is taken apart. So more replications,
# another row of the design and an edit to `summarise` leave the stored replicates as they are.
simdesign_statements <- function(path, folders) {
  script(path)
  ran <- in_use$script$ran[seq_len(captured$count)]
  call <- value_of(ran[[length(ran)]]$code)
  arguments <- list()
  if (is.call(call) && as_text(call[[1]]) %in% c("runSimulation", "SimDesign::runSimulation")) {
    arguments <- as.list(match.call(SimDesign::runSimulation, call))[-1]
    ran[[length(ran)]] <- NULL
  }
  each_argument <- Map(describe_argument, names(arguments), arguments)
  given <- list(
    label = "a function, object or option in the call of `runSimulation`",
    text = canonical_bytes(captured$call[deciding_arguments], unlist(folders)),
    defines = list("<runSimulation>"), uses = list(), strings = list(),
    has_effect = FALSE, lists_names = FALSE, evaluates_text = FALSE, reads_clock = FALSE
  )
  c(describe_statements(ran), unname(each_argument), list(given))
}

describe_argument <- function(name, code) {
  described <- describe_statement(list(code = code, file = "", globally = TRUE))
  described$label <- sprintf("the argument `%s`", name)
  if (name %in% deciding_arguments) {
    described$defines <- c(described$defines, "<runSimulation>")
  } else if (!name %in% c("design", "replications", "summarise", "seed")) {
    described$has_effect <- FALSE # It is never evaluated.
  }
  described
}

# The bytes of a row's condition, and of the fixed objects that `prepare` makes for it.
condition_bytes <- function(path, at, folders) {
  script(path)
  fixed <- if (is.function(captured$call$prepare)) prepared(at)$fixed_objects
  canonical_bytes(list(prepared(at)$condition, fixed), unlist(folders))
}
