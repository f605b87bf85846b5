# The statements that a loaded file has run, with the names that each defines and uses.
# twinsim.cache.program decides from these which code counts for a method.

# A call is taken to have an effect unless it is one of these. The list only spares work: a function
# that is missing from it makes its statement count for every method.
harmless_calls <- c(
  "(", "{", "if", "+", "-", "*", "/", "^", ":", "%%", "%/%", "%*%", "%in%", "!", "&", "&&", "|",
  "||", "<", "<=", ">", ">=", "==", "!=", "$", "[", "[[", "::",
  "abs", "array", "as.integer", "as.numeric", "c", "cbind", "character", "createDesign",
  "data.frame", "diag", "exp", "expand.grid", "factor", "file.path", "integer", "invisible",
  "length", "list", "log", "matrix", "max", "message", "min", "new.env", "numeric", "paste",
  "paste0", "plogis", "pnorm", "print", "qchisq", "qlogis", "qnorm", "qt", "rbind", "rep", "round",
  "seq", "seq_along", "seq_len", "source", "sqrt", "subset", "sum", "tibble", "Vectorize"
)
quieting_calls <- c("suppressMessages", "suppressPackageStartupMessages", "suppressWarnings")
# Code that has one of these words can ask which globals exist.
listing_words <- c(
  "ls", "objects", "ls.str", "lsf.str", "apropos", "exists", "get0", "mget", "globalenv",
  ".GlobalEnv"
)
evaluating_words <- c("get", "eval", "match.fun", "getFunction")
# With these, a function changes R itself for whichever function runs after it.
setting_words <- c("options", "Sys.setenv", "attach", "registerS3method", "setMethod")
clock_words <- c("system.time", "proc.time", "Sys.time", "tic")
telling_words <- c(listing_words, evaluating_words, setting_words, clock_words)
assignments <- c("<-", "=")

top_level_statements <- function(path) {
  script(path)
  describe_statements(in_use$script$ran)
}

describe_statements <- function(ran) {
  # Compiling this file's functions would take far longer than running them.
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  lapply(Filter(function(each) !never_runs(each$code), ran), describe_statement)
}

never_runs <- function(code) {
  is_plain_if <- call_name(code) == "if" && length(code) == 3
  is_plain_if && as_text(code[[2]]) %in% c("FALSE", "interactive()")
}

# `ran` has the statement's `code`, the name of its `file`, whether it ran `globally`, and the
# globals that it has `looked_up`.
describe_statement <- function(ran) {
  code <- ran$code
  package <- attached_by(code)
  assigned <- assigned_by(code)
  found <- names_in_code(code)
  is_definition <- nzchar(package) || (ran$globally && is_harmless(value_of(code)))
  # The statements of a sourced file stand for it, but they do not show what they have looked up.
  is_definition <- is_definition && !("source" %in% found$used && length(ran$looked_up))
  label <- if (nzchar(package)) {
    sprintf("`library(%s)`", package)
  } else if (length(assigned) == 1) {
    sprintf("`%s`", assigned)
  } else {
    paste("the top level of", ran$file)
  }
  clears_globals <- call_name(code) %in% c("rm", "remove")
  list(
    label = label,
    text = as_text(code),
    defines = as.list(unique(c(assigned, exports_of(package)))),
    uses = as.list(union(found$used, ran$looked_up)),
    strings = as.list(unique(found$strings)),
    has_effect = !is_definition || any(setting_words %in% found$used) ||
      any(vapply(assigned, is_s3_method, NA)),
    lists_names = any(listing_words %in% found$used) && !clears_globals,
    evaluates_text = any(evaluating_words %in% found$used),
    reads_clock = any(clock_words %in% found$used)
  )
}

as_text <- function(code) {
  control <- c("keepInteger", "keepNA", "niceNames", "hexNumeric")
  paste(deparse(code, width.cutoff = 500L, control = control), collapse = "\n")
}

is_plain_assignment <- function(code) {
  call_name(code) %in% assignments && (is.name(code[[2]]) || is.character(code[[2]]))
}

# The names that some code assigns to, outside any function or local() within it.
assigned_by <- function(code) {
  if (!is.call(code) || call_name(code) %in% c("function", "local")) {
    return(character())
  }
  own <- if (is_plain_assignment(code) || call_name(code) == "for") as.character(code[[2]])
  unique(c(own, unlist(lapply(parts_of(code), assigned_by))))
}

# What is on the right of `a <- b <- 1`. Any other statement is its own value.
value_of <- function(code) if (is_plain_assignment(code)) value_of(code[[3]]) else code

parts_of <- function(code) {
  Filter(function(part) !identical(part, substitute()), as.list(unclass(code)))
}

is_harmless <- function(code, in_local = FALSE) {
  name <- call_name(code)
  if (!is.call(code) || name %in% c("function", "~", "quote")) {
    return(TRUE)
  }
  if (is.call(code[[1]]) && call_name(code[[1]]) == "::") name <- as.character(code[[1]][[3]])
  if (name == "source" && length(code) > 2) {
    return(FALSE)
  }
  in_local <- in_local || (name == "local" && length(code) == 2)
  stays_local <- in_local && (name == "local" || is_plain_assignment(code))
  is_allowed <- name %in% harmless_calls || stays_local
  is_users_own <- is_allowed && exists(name, globalenv(), mode = "function", inherits = FALSE)
  is_allowed && !is_users_own && all(vapply(parts_of(code)[-1], is_harmless, NA, in_local))
}

# Any call may dispatch to such a function, though nothing names it.
is_s3_method <- function(name) {
  is_function <- is.function(globalenv()[[name]])
  is_function && isTRUE(suppressWarnings(try(utils::isS3method(name, envir = globalenv()), TRUE)))
}

# The package that a statement such as library(MASS) has attached, or "".
attached_by <- function(code) {
  if (call_name(code) %in% quieting_calls && length(code) == 2) {
    return(attached_by(code[[2]]))
  }
  is_plain <- call_name(code) %in% c("library", "require") && length(code) > 1 &&
    all(names(code)[-(1:2)] %in% c("quietly", "warn.conflicts")) && !is.call(code[[2]])
  package <- if (is_plain) as.character(code[[2]]) else ""
  if (paste0("package:", package) %in% search()) package else ""
}

# The names that attaching a package gives a meaning, with those of the packages that it attaches.
exports_of <- function(package) {
  if (paste0("package:", package) %in% search()) {
    attached <- as.environment(paste0("package:", package))
    others <- setdiff(attached$.Depends, c("methods", getOption("defaultPackages")))
    c(ls(attached), unlist(lapply(others, exports_of)))
  }
}

# The globals that some code has `used`, and its `strings`.
names_in_code <- function(code) {
  found <- list2env(list(used = character(), strings = character()))
  visit <- function(node, locals) {
    if (is.name(node)) found$used <- c(found$used, setdiff(as.character(node), locals))
    if (is.character(node)) found$strings <- c(found$strings, node[!is.na(node) & validUTF8(node)])
    if (is.pairlist(node)) lapply(parts_of(node), visit, locals)
    if (is.call(node)) visit_call(node, locals, found, visit)
  }
  visit(code, character())
  found
}

visit_call <- function(node, locals, found, visit) {
  name <- call_name(node)
  parts <- parts_of(node)
  if (name == "function") {
    locals <- c(locals, names(node[[2]]), assigned_by(node[[3]]))
    parts <- list(node[[2]], node[[3]])
  } else if (name == "local") {
    locals <- c(locals, unlist(lapply(parts, assigned_by)))
  } else if (is_plain_assignment(node)) {
    parts <- parts[3]
  } else if (name %in% c(assignments, "<<-")) {
    # `f(x) <- y` calls `f<-`.
    found$used <- c(found$used, paste0(call_name(node[[2]]), "<-"))
  } else if (name %in% c("$", "@")) {
    parts <- parts[2]
  } else if (name %in% c("::", ":::")) {
    parts <- list()
    found$used <- c(found$used, intersect(as.character(node[[3]]), telling_words))
  }
  # R looks past a local variable for a function of the same name.
  if (nzchar(name)) found$used <- c(found$used, name)
  lapply(parts, visit, locals)
}
