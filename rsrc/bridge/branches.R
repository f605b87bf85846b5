# Which branches of the user's code the calls of a port check reach. Each branch gets a mark: a
# first statement that notes its number. Marks go only where code cannot be seen as text, since
# `data.frame(ifelse(...))`, for one, names its column after the code.

marking <- new.env()
marking$reached <- new.env()

quoting_calls <- c("quote", "bquote", "substitute", "expression", "alist", "~")
transparent_calls <- c(
  "{", "(", "<-", "<<-", "=", "if", "for", "while", "repeat", "switch", "ifelse", "return",
  "invisible", "c", "list", "sum", "mean", "min", "max", "tryCatch", "replicate", "+", "-", "*", "/"
)

# Marks every function of the user's, and returns a row for each branch. If the code `reads_bodies`
# of functions, inner functions stay as they are.
mark_branches <- function(reads_bodies) {
  start_marking(reads_bodies)
  mark_environment(globalenv())
  marking$branches
}

start_marking <- function(reads_bodies) {
  marking$reads_bodies <- reads_bodies
  marking$branches <- list()
  marking$guards <- numeric() # the numbers of the branches that end in stop()
  marking$replaced <- list()
  marking$bodies <- list()
  marking$seen <- list()
}

unmark_branches <- function() {
  for (old in marking$replaced) {
    if (identical(old$where[[old$name]], old$marked)) rebind(old$name, old$value, old$where)
  }
  marking$replaced <- marking$bodies <- marking$seen <- list()
}

# An R6 object locks its methods.
rebind <- function(name, value, where) {
  if (bindingIsLocked(name, where)) {
    unlockBinding(name, where)
    on.exit(lockBinding(name, where))
  }
  assign(name, value, where)
}

take_reached <- function() {
  numbers <- names(marking$reached)
  rm(list = numbers, envir = marking$reached)
  as.list(as.numeric(numbers))
}

# After a call that failed. Its other branches led to no result that could be compared.
guards_reached <- function(path) {
  list(reached = as.list(intersect(unlist(take_reached()), marking$guards)))
}

# Functions also live in lists, in the environments that Vectorize() and local() make, and in those
# of classes and their objects.
mark_environment <- function(where) {
  if (any(vapply(marking$seen, identical, NA, where))) {
    return()
  }
  marking$seen <- c(marking$seen, where)
  for (name in sort(setdiff(names(where), "..."), method = "radix")) {
    if (bindingIsActive(name, where)) next
    value <- tryCatch(get(name, where), error = function(error) NULL)
    marked <- mark_value(value)
    if (!identical(marked, value)) {
      rebind(name, marked, where)
      old <- list(where = where, name = name, value = value, marked = marked)
      marking$replaced <- c(marking$replaced, list(old))
    }
  }
}

mark_value <- function(value) {
  if (is.list(value) && !is.object(value) && any(vapply(value, is.function, NA))) {
    value[] <- lapply(value, mark_value)
  }
  for (where in homes_of_methods(value)) mark_environment(where)
  if (typeof(value) == "closure") mark_function(value) else value
}

homes_of_methods <- function(value) {
  if (!isS4(value)) {
    return(if (inherits(value, "R6ClassGenerator") || is_object(value)) list(value))
  }
  if (methods::is(value, "refClassRepresentation")) {
    return(list(value@refMethods))
  }
  # S4 dispatches from a table of the generic's, whichever package made that.
  generic <- if (methods::is(value, "MethodDefinition")) methods::getGeneric(value@generic)
  if (!is.null(generic)) mget(c(".MTable", ".AllMTable"), environment(generic), inherits = TRUE)
}

# An environment with no function of the user's in it is data, or a package's object.
is_object <- function(value) {
  if (typeof(value) != "environment" || nzchar(environmentName(value))) {
    return(FALSE)
  }
  names <- utils::head(names(value), 1000)
  holds_users <- function(name) {
    !bindingIsActive(name, value) && tryCatch(is_users(get(name, value)), error = function(e) FALSE)
  }
  !is.null(Find(holds_users, names))
}

mark_function <- function(f) {
  home <- environment(f)
  if (!nzchar(environmentName(home)) && !is_ours(f) && !isS4(f)) mark_environment(home)
  if (!is_users(f) || isTRUE(attr(f, "twinsim_marked"))) {
    return(f)
  }
  marked <- marked_body(f)
  if (is.null(marked)) {
    return(f)
  }
  with_body(f, marked, twinsim_marked = TRUE)
}

with_body <- function(f, body, ...) {
  made <- as.function(c(formals(f), body), environment(f))
  attributes(made) <- c(attributes(f), list(...))
  asS4(made, isS4(f))
}

# Copies of a function share their marks, as do a class's method and those of its objects.
marked_body <- function(f) {
  srcref <- attr(f, "srcref")
  if (is.null(srcref)) {
    return(if (isS4(f)) marked_local(body(f)))
  }
  for (known in marking$bodies) {
    if (identical(known$srcref, srcref) && identical(known$body, body(f))) {
      return(known$marked)
    }
  }
  place <- new_branch("", NULL, list(srcref = srcref, within = 0, home = globalenv()))
  marked <- as_branch(body(f), place)
  # A function without branches stays as it is, since D() and the like read its body.
  if (length(marking$branches) == place$within) marked <- NULL
  marking$bodies <- c(marking$bodies, list(list(srcref = srcref, body = body(f), marked = marked)))
  marked
}

# An S4 method with other arguments than its generic's starts with `.local <- the user's function`.
marked_local <- function(code) {
  if (call_name(code) == "{" && length(code) > 1 && call_name(code[[2]]) == "<-") {
    if (typeof(code[[2]][[3]]) == "closure") {
      code[[2]][[3]] <- mark_function(code[[2]][[3]])
      code
    }
  }
}

# `place` holds the srcref of the statement, the number of the branch that it lies within, and the
# `home` of the code's functions. An installed package keeps no source, so there the name of the
# function, its `owner`, takes the place of the srcref.
new_branch <- function(form, code, place) {
  text <- if (is.null(code)) "" else one_line(code)
  where <- list(file = place$owner, line = 0)
  if (is.null(place$owner)) where <- place_in_file(text, place$srcref)
  text <- sub("CODE", gsub("\\", "\\\\", text, fixed = TRUE), form)
  marking$branches[[length(marking$branches) + 1]] <- c(text = text, within = place$within, where)
  place$within <- length(marking$branches)
  place
}

place_in_file <- function(text, srcref) {
  file <- attr(srcref, "srcfile")
  lines <- gsub("\\s", "", getSrcLines(file, srcref[[7]], srcref[[8]]))
  lines <- sub("^#.*", "", lines)
  found <- grep(strtrim(gsub("\\s", "", text), 20), lines, fixed = TRUE)
  list(file = basename(file$filename), line = srcref[[1]] + c(found, 1)[1] - 1)
}

as_branch <- function(code, place) {
  force(place) # It may still have to be made.
  if (ends_in_stop(code, place$home)) marking$guards <- c(marking$guards, place$within)
  mark <- as.call(list(`[[<-`, marking$reached, as.character(place$within), TRUE))
  call("{", mark, marked_code(code, place))
}

# The code may leave the stopping to a function of its `home`, and that to another.
ends_in_stop <- function(code, home, depth = 0) {
  if (missing(code) || !is.call(code)) {
    return(FALSE)
  }
  name <- call_name(code)
  if (name == "{" && length(code) > 1) {
    return(ends_in_stop(code[[length(code)]], home, depth))
  }
  helper <- if (nzchar(name) && depth < 3) home[[name]]
  any(all.names(code[[1]]) %in% c("stop", "abort", "cli_abort")) ||
    (typeof(helper) == "closure" && ends_in_stop(body(helper), home, depth + 1))
}

# Code that is `exposed` is an argument which its function may turn into text.
marked_code <- function(code, place, exposed = FALSE) {
  name <- call_name(code)
  if (!is.call(code) || name %in% quoting_calls || !has_branches(code)) {
    return(code)
  }
  if (name == "function") {
    return(marked_literal(code, place))
  }
  exposed <- exposed && name != "{"
  marker <- if (exposed) NULL else branch_markers[[paste0("_", name)]]
  if (is.null(marker)) marked_parts(code, place, exposed) else marker(code, place)
}

marked_parts <- function(code, place, exposed) {
  srcrefs <- attr(code, "srcref")
  opaque <- exposed || !call_name(code) %in% transparent_calls
  for (i in seq_along(code)) {
    if (!is.call(code[[i]])) next
    if (is.list(srcrefs)) place$srcref <- srcrefs[[i]]
    named <- !exposed && isTRUE(nzchar(names(code)[i], keepNA = TRUE))
    code[[i]] <- marked_code(code[[i]], place, opaque && !named)
  }
  code
}

marked_literal <- function(code, place) {
  if (marking$reads_bodies) {
    return(code)
  }
  text <- call("function", code[[2]], quote(...))
  code[[3]] <- as_branch(code[[3]], new_branch("a call of `CODE`", text, place))
  code
}

marked_if <- function(code, place) {
  otherwise <- if (length(code) == 4) code[[4]] else quote(invisible())
  code[[3]] <- as_branch(code[[3]], new_branch("`if (CODE)` being true", code[[2]], place))
  code[[4]] <- as_branch(otherwise, new_branch("`if (CODE)` being false", code[[2]], place))
  code
}

marked_loop <- function(code, place) {
  form <- if (length(code) == 4) "the loop over `CODE`" else "the loop `while (CODE)`"
  last <- length(code)
  code[[last]] <- as_branch(code[[last]], new_branch(form, code[[last - 1]], place))
  code
}

marked_switch <- function(code, place) {
  for (i in seq_along(code)[-(1:2)]) {
    if (identical(code[[i]], substitute()) || identical(code[[i]], quote(...))) next
    case <- if (isTRUE(nzchar(names(code)[i], keepNA = TRUE))) names(code)[i] else i - 2
    form <- sprintf("case %s of `switch(CODE)`", case)
    code[[i]] <- as_branch(code[[i]], new_branch(form, code[[2]], place))
  }
  code
}

# ifelse() evaluates an arm only if some element takes it.
marked_ifelse <- function(code, place) {
  if (length(code) != 4 || !is.null(names(code)) || "..." %in% all.names(code)) {
    return(code)
  }
  code[[3]] <- as_branch(code[[3]], new_branch("`ifelse(CODE)` being true", code[[2]], place))
  code[[4]] <- as_branch(code[[4]], new_branch("`ifelse(CODE)` being false", code[[2]], place))
  code
}

# A limit, as in `max(0, x)`, is a branch too: a port can forget it, and agree until it binds.
marked_limit <- function(code, place) {
  is_number <- vapply(as.list(code), is.numeric, NA)
  if (length(code) != 3 || !is.null(names(code)) || sum(is_number) != 1) {
    return(marked_parts(code, place, FALSE))
  }
  at <- setdiff(2:3, which(is_number))
  if (identical(code[[at]], quote(...))) {
    return(code)
  }
  limit <- code[[which(is_number)]]
  passes <- if (endsWith(call_name(code), "max")) `<` else `>`
  number <- as.character(new_branch("the limit in `CODE` being passed", code, place)$within)
  note <- function(x) {
    binds <- is.numeric(x) && any(passes(unclass(x), limit), na.rm = TRUE)
    if (binds) marking$reached[[number]] <- TRUE
    x
  }
  code[[at]] <- as.call(list(note, marked_code(code[[at]], place)))
  code
}

branch_markers <- list(
  `_if` = marked_if, `_for` = marked_loop, `_while` = marked_loop, `_switch` = marked_switch,
  `_ifelse` = marked_ifelse, `_max` = marked_limit, `_min` = marked_limit, `_pmax` = marked_limit,
  `_pmin` = marked_limit
)
branching_words <- c("function", substring(names(branch_markers), 2))

has_branches <- function(code) any(all.names(code) %in% branching_words)
