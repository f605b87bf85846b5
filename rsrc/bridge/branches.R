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
  marking$reads_bodies <- reads_bodies
  marking$branches <- list()
  marking$replaced <- list()
  mark_environment(globalenv(), list())
  marking$branches
}

unmark_branches <- function() {
  for (old in marking$replaced) {
    if (identical(old$where[[old$name]], old$marked)) assign(old$name, old$value, old$where)
  }
  marking$replaced <- list()
}

take_reached <- function() {
  numbers <- names(marking$reached)
  rm(list = numbers, envir = marking$reached)
  as.list(as.numeric(numbers))
}

# Functions also live in lists, and in the environments that Vectorize() and local() make.
mark_environment <- function(where, seen) {
  for (name in sort(setdiff(names(where), "..."), method = "radix")) {
    if (bindingIsActive(name, where) || bindingIsLocked(name, where)) next
    value <- tryCatch(get(name, where), error = function(error) NULL)
    marked <- mark_value(value, c(seen, where))
    if (!identical(marked, value)) {
      assign(name, marked, where)
      old <- list(where = where, name = name, value = value, marked = marked)
      marking$replaced <- c(marking$replaced, list(old))
    }
  }
}

mark_value <- function(value, seen) {
  if (is.list(value) && !is.object(value) && any(vapply(value, is.function, NA))) {
    value[] <- lapply(value, mark_value, seen)
  }
  if (typeof(value) == "closure" && !isS4(value)) mark_function(value, seen) else value
}

mark_function <- function(f, seen) {
  home <- environment(f)
  if (!nzchar(environmentName(home)) && !any(vapply(seen, identical, NA, home))) {
    if (!is_ours(f)) mark_environment(home, seen)
  }
  srcref <- attr(f, "srcref")
  if (is.null(srcref) || !is_users(f) || isTRUE(attr(f, "twinsim_marked"))) {
    return(f)
  }
  kept <- attributes(f)
  place <- new_branch("", NULL, list(srcref = srcref, within = 0))
  marked <- as_branch(body(f), place)
  # A function without branches stays as it is, since D() and the like read its body.
  if (length(marking$branches) > place$within) {
    body(f) <- marked
    attributes(f) <- c(kept, twinsim_marked = TRUE)
  }
  f
}

# `place` holds the srcref of the statement, and the number of the branch that it lies within.
new_branch <- function(form, code, place) {
  text <- if (is.null(code)) "" else one_line(code)
  srcref <- place$srcref
  file <- attr(srcref, "srcfile")
  lines <- gsub("\\s", "", getSrcLines(file, srcref[[7]], srcref[[8]]))
  lines <- sub("^#.*", "", lines)
  found <- grep(strtrim(gsub("\\s", "", text), 20), lines, fixed = TRUE)
  marking$branches[[length(marking$branches) + 1]] <- list(
    text = sub("CODE", gsub("\\", "\\\\", text, fixed = TRUE), form), within = place$within,
    file = basename(file$filename), line = srcref[[1]] + c(found, 1)[1] - 1
  )
  place$within <- length(marking$branches)
  place
}

as_branch <- function(code, place) {
  mark <- as.call(list(`[[<-`, marking$reached, as.character(place$within), TRUE))
  call("{", mark, marked_code(code, place))
}

# Code that is `exposed` is an argument which its function may turn into text.
marked_code <- function(code, place, exposed = FALSE) {
  name <- call_name(code)
  if (!is.call(code) || name %in% quoting_calls) {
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

branch_markers <- list(
  `_if` = marked_if, `_for` = marked_loop, `_while` = marked_loop, `_switch` = marked_switch,
  `_ifelse` = marked_ifelse
)
