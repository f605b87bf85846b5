# A user's measures, on a scenario's replicates and on resamples of them.

# `measure` takes the positions of some of `n` replicates, and returns named numbers.
with_bootstrap <- function(measure, n, seed, count) {
  on_all <- function() {
    start_stream(seed)
    measure(seq_len(n))
  }
  values <- on_all()
  on_resample <- function(turn) {
    start_stream(seed, turn) # each time, since the measure may itself set a seed
    rows <- sample.int(n, n, replace = TRUE)
    tryCatch(unname(measure(rows)[names(values)]), error = function(error) NA * unname(values))
  }
  sink(nullfile())
  on.exit(sink())
  resampled <- suppressMessages(suppressWarnings({
    found <- vapply(seq_len(count), on_resample, unname(values))
    on_all() # so that any file which it writes is not left with a resample's numbers
    found
  }))
  list(
    names = as.list(names(values)), values = unname(values),
    resampled = as.vector(t(matrix(resampled, ncol = count)))
  )
}

# Much faster than `[`, which makes up a row name for each repeat.
some_rows <- function(frame, rows) {
  columns <- lapply(frame, function(x) if (is.null(dim(x))) x[rows] else x[rows, , drop = FALSE])
  structure(columns, class = oldClass(frame), row.names = c(NA, -length(rows)))
}

own_measure <- function(path, name, shown_as, columns, values, seed, count) {
  home <- script(path)
  results <- structure(columns, class = c("twinsim_results", "data.frame"))
  call <- call_by_names(name, c("results", names(values)))
  measure <- function(rows) {
    result <- eval(call, c(list(results = some_rows(results, rows)), values), home)
    one <- is.atomic(result) && length(result) == 1 # Its name, such as "90%", is incidental.
    unnamed <- length(result) > 1 && is.null(names(result)) && is.null(dimnames(result))
    if (has_text_for_numbers(result)) stop("it returned text, where numbers belong", call. = FALSE)
    if (unnamed) {
      stop("it must return a number, or numbers that each have a name", call. = FALSE)
    }
    if (one) structure(as.numeric(result), names = shown_as) else named_numbers(result)
  }
  with_bootstrap(measure, length(columns[[1]]), seed, count)
}

# Text may label a table's rows, or describe a test. It may not stand alone, or spell a number.
has_text_for_numbers <- function(x) {
  parts <- if (is.list(x)) as.list(x) else list(x)
  is_text <- vapply(parts, function(part) is.character(part) || is.factor(part), NA)
  texts <- if (!is.data.frame(x)) unlist(lapply(parts[is_text], as.character))
  any(is_text) && (!length(numbers_in(x)) || !all(is.na(suppressWarnings(as.numeric(texts)))))
}

# R gives NULL for a column that a method lacks, or another column whose name starts alike. Either
# could end as a wrong number: sum(NULL < 0.05) is 0.
strict_column <- function(x, name, ...) {
  if (is.character(name) && !name %in% names(x)) {
    stop("`results` has no column '", name, "'", call. = FALSE)
  }
  if (is.character(name) && nargs() == 2) .subset2(x, name) else NextMethod()
}
.S3method("$", "twinsim_results", strict_column)
.S3method("[[", "twinsim_results", strict_column)

# All the numbers in a value, each under a name of its own. They are named as unlist() would, but
# a table's cells are `row.column`.
named_numbers <- function(x) {
  found <- numbers_in(x)
  if (!length(found)) {
    return(structure(numeric(), names = character()))
  }
  labels <- if (is.null(names(found))) character(length(found)) else names(found)
  blank <- is.na(labels) | !nzchar(labels)
  labels[blank] <- if (length(found) == 1) "value" else which(blank)
  structure(as.numeric(found), names = make.unique(labels))
}

numbers_in <- function(x) {
  if (is.data.frame(x) && nrow(x) > 1) {
    is_text <- vapply(x, function(column) is.character(column) || is.factor(column), NA)
    rows <- if (any(is_text)) do.call(paste, c(unname(x[is_text]), sep = ".")) else rownames(x)
    x <- as.matrix(as.data.frame(x)[vapply(x, is_numbers, NA)])
    rownames(x) <- rows
  }
  if (is.list(x)) {
    return(unlist(lapply(unclass(x), numbers_in)))
  }
  if (!is_numbers(x)) {
    return(NULL)
  }
  if (is.null(dimnames(x))) {
    return(structure(as.vector(x), names = names(x)))
  }
  labels <- Map(function(own, size) if (is.null(own)) seq_len(size) else own, dimnames(x), dim(x))
  telling <- dim(x) > 1 | !vapply(dimnames(x), is.null, NA)
  cells <- expand.grid(unname(labels[telling]), stringsAsFactors = FALSE)
  structure(as.vector(x), names = do.call(paste, c(unname(cells), sep = ".")))
}

is_numbers <- function(x) is.numeric(x) || is.logical(x)

# The strings, argument names and names after `$` in a function and in the helpers that it names.
mentioned_in <- function(path, name) {
  home <- script(path)
  words <- function(x) {
    if (!is.call(x)) {
      return(if (is.character(x)) x)
    }
    field <- if (identical(x[[1]], as.name("$"))) as.character(x[[3]])
    c(field, names(x), unlist(lapply(as.list(x), words)))
  }
  reached <- character()
  while (length(name <- setdiff(name, reached))) {
    reached <- c(reached, name)
    named <- unlist(lapply(name, function(each) all.names(body(home[[each]]))))
    name <- Filter(function(each) typeof(home[[each]]) == "closure", intersect(named, names(home)))
  }
  as.list(unique(unlist(lapply(reached, function(each) words(body(home[[each]]))))))
}
