# Calling the exports of a harvested package again, in a fresh R, to record them.

# Marks the branches of all that the exports can reach. Returns those branches, and what a port
# check needs to know of each export.
mark_exports <- function(exports, with_compiler) {
  namespace <- harvest$namespace
  functions <- Filter(is_package_function, sort(names(namespace), method = "radix"))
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
    place <- new_branch("a call of `CODE`", as.name(name), list(owner = name, within = 0))
    give_body(name, as_branch(body(namespace[[name]]), place))
  }
  if (with_compiler) compiler::enableJIT(3)
  list(exports = described, branches = marking$branches)
}

is_one_constant <- function(x) is.atomic(x) && length(x) == 1 && !is.complex(x)

# A generic's methods count among its words.
words_of_package_function <- function(name, functions) {
  words <- unique(words_in(harvest$namespace[[name]]))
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
    hidden <- if (is.atomic(value)) setdiff(names(attributes(value)), structural_attributes)
    c(as_argument(value), is_formula = inherits(value, "formula"), hides = length(hidden) > 0)
  })
}

# As call_script(), for an export. Arguments named `...1` and so on go into `...` without a name.
call_export <- function(name, arguments, code) {
  given <- arguments_by_symbol(arguments, code)
  names(given) <- sub("^[.]{3}[0-9]+$", "", names(given))
  frame <- list2env(as.list(arguments), parent = globalenv())
  eval(as.call(c(as.name(name), given)), frame)
}

arguments_by_symbol <- function(arguments, code) {
  given <- sapply(as.character(names(arguments)), as.name, simplify = FALSE)
  given[names(code)] <- lapply(code, str2lang)
  given
}
