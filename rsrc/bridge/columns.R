# The held data as whole columns, which cross to Python far faster than a frame for each replicate.

# Returns groups of replicates whose columns have the same lengths, types and levels. Each has its
# `positions` and its `columns`, which are those `wanted` or else all. If some data are not plain
# columns, it returns the reason instead.
held_columns <- function(wanted = NULL) {
  items <- held$items
  all_names <- unique(lapply(items, names))
  if (!all(vapply(items, is.list, NA)) || any(vapply(all_names, is.null, NA))) {
    return("the data are no data frame")
  }
  names <- unique(unlist(all_names))
  if (!is.null(wanted)) names <- intersect(names, unlist(wanted))
  columns <- sapply(names, function(name) lapply(items, .subset2, name), simplify = FALSE)
  shapes <- do.call(paste, c(list(character(length(items))), unname(lapply(columns, shapes_of))))
  groups <- unname(split(seq_along(items), match(shapes, shapes)))
  firsts <- vapply(groups, min, 0)
  for (name in names) {
    if (!all(vapply(columns[[name]][firsts], is_plain_column, NA))) {
      return(sprintf("`%s` is not numbers, text or a factor with R's usual contrasts", name))
    }
  }
  lapply(groups, function(positions) {
    list(
      positions = as.list(positions - 1),
      columns = lapply(columns, function(column) joined_column(column[positions])),
      is_frame = is.data.frame(items[[positions[1]]])
    )
  })
}

# A number for each replicate's version of a column. Those with one number can be joined.
shapes_of <- function(versions) {
  kinds <- list(lengths(versions), lapply(versions, typeof), lapply(versions, attributes))
  varying <- Filter(function(kind) length(unique(kind)) > 1, kinds)
  if (!length(varying)) {
    return(1)
  }
  as_key <- function(...) rawToChar(serialize(list(...), NULL, ascii = TRUE))
  keys <- do.call(mapply, c(as_key, varying))
  match(keys, keys)
}

# A matrix with one column is plain too, since `X %*% beta` and scale() give one.
is_plain_column <- function(x) {
  is_vector <- is.null(dim(x)) || identical(dim(x), c(length(x), 1L))
  has_plain_class <- !is.object(x) || all(class(x) %in% c("ordered", "factor"))
  typeof(x) %in% c("double", "integer", "logical", "character") && is_vector && has_plain_class &&
    is.null(attr(x, "contrasts"))
}

# One column of several replicates, end to end. Text and factors are positions in their `levels`.
joined_column <- function(versions) {
  first <- versions[[1]]
  values <- unlist(lapply(versions, unclass), use.names = FALSE)
  levels <- if (is.character(first)) setdiff(values, NA) else levels(first)
  list(
    kind = if (is.factor(first)) class(first)[1] else typeof(first),
    values = array(if (is.character(first)) match(values, levels) else values),
    levels = as.list(levels),
    is_matrix = !is.null(dim(first))
  )
}
