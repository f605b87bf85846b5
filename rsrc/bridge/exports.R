# Calling the exports of a harvested package again, in a fresh R, to record them.

# Marks the branches of all that the exports can reach. Returns those branches, and what a port
# check needs to know of each export.
mark_exports <- function(exports, with_compiler) {
  namespace <- harvest$unchanged
  functions <- names(namespace)
  words <- sapply(functions, words_of_package_function, functions, simplify = FALSE)
  described <- sapply(unlist(exports), simplify = FALSE, function(name) {
    reached <- reached_from(name, words)
    list(
      formals = has_defaults(namespace[[name]]), reaches = as.list(reached),
      defaults = Filter(is_one_constant, as.list(formals(namespace[[name]]))),
      words = as.list(unique(unlist(words[reached], use.names = FALSE)))
    )
  })
  start_marking(reads_bodies = FALSE)
  for (name in intersect(functions, unlist(lapply(described, `[[`, "reaches")))) {
    place <- list(owner = name, within = 0, home = namespace)
    place <- new_branch("any call", NULL, place)
    give_body(name, as_branch(body(namespace[[name]]), place))
  }
  if (with_compiler) compiler::enableJIT(3)
  original$options <- options()
  list(exports = described, branches = marking$branches)
}

is_one_constant <- function(x) is.atomic(x) && length(x) == 1 && !is.complex(x)

# The names in its defaults count among a function's words, and so do the methods of a generic.
words_of_package_function <- function(name, functions) {
  f <- harvest$unchanged[[name]]
  words <- unique(c(words_in(f), all.names(as.call(c(as.name("list"), formals(f))))))
  c(words, if ("UseMethod" %in% words) functions[startsWith(functions, paste0(name, "."))])
}

reached_from <- function(name, words) {
  reached <- character()
  while (length(name)) {
    reached <- c(reached, name)
    name <- setdiff(intersect(unlist(words[name], use.names = FALSE), names(words)), reached)
  }
  reached
}

# The arguments of a harvested call, each as value_of_code() would give it.
harvested_arguments <- function(path, bytes) {
  lapply(unserialize(bytes), function(value) {
    is_formula <- inherits(value, "formula")
    c(as_argument(value), is_formula = is_formula, unseen = unseen_by_python(value))
  })
}

# What Python does not get of a vector or a matrix, in words; "" if it gets all.
unseen_by_python <- function(x) {
  unseen <- if (is.atomic(x) && !is.factor(x)) setdiff(names(attributes(x)), "dim")
  if (!length(unseen)) "" else if (is.object(x)) paste("class", class(x)[1]) else unseen[1]
}

# So that one export's calls do not change the results of the next one's.
tidy_after_export <- function(path) {
  while (sink.number()) sink()
  grDevices::graphics.off()
  options(original$options)
  NULL
}

# As call_script(), for an export. Arguments named `...1` and so on go into `...` without a name.
call_export <- function(name, arguments, code) {
  given <- arguments_by_symbol(arguments, code)
  names(given) <- sub("^[.]{3}[0-9]+$", "", names(given))
  frame <- list2env(as.list(arguments), parent = globalenv())
  eval(as.call(c(as.name(name), given)), frame)
}
