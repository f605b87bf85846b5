# The held data as whole columns, which cross to Python far faster than a frame for each replicate.

# Returns groups of replicates whose columns have the same lengths, types and levels. Each has its
# `positions` and its `columns`, which are those `wanted` or else all. If some data are not plain
# columns, it returns the reason instead.
held_columns <- function(wanted = NULL) {
  items <- held$items
  if (!all(vapply(items, function(item) is.list(item) && !is.null(names(item)), NA))) {
    return("the data are no data frame")
  }
  shapes <- lapply(items, shape_of_columns, unlist(wanted))
  distinct <- if (length(unique(shapes)) == 1) rep(1, length(shapes)) else group_numbers(shapes)
  groups <- unname(split(seq_along(items), distinct))
  for (positions in groups) {
    first <- items[[positions[1]]]
    for (name in names(shapes[[positions[1]]]$lengths)) {
      if (!is_plain_column(.subset2(first, name))) {
        return(sprintf("`%s` is not numbers, text or a factor with R's usual contrasts", name))
      }
    }
  }
  lapply(groups, function(positions) {
    names <- names(shapes[[positions[1]]]$lengths)
    columns <- lapply(names, function(name) joined_column(items[positions], name))
    list(
      positions = as.list(positions - 1), columns = structure(columns, names = names),
      is_frame = is.data.frame(items[[positions[1]]])
    )
  })
}

shape_of_columns <- function(item, wanted) {
  columns <- unclass(item)
  if (!is.null(wanted)) columns <- columns[names(columns) %in% wanted]
  list(
    lengths = lengths(columns), types = lapply(columns, typeof),
    attributes = lapply(columns, attributes)
  )
}

group_numbers <- function(shapes) {
  keys <- vapply(shapes, function(shape) rawToChar(serialize(shape, NULL, ascii = TRUE)), "")
  match(keys, keys)
}

# A matrix with one column is plain too, since `X %*% beta` and scale() give one.
is_plain_column <- function(x) {
  is_vector <- is.null(dim(x)) || identical(dim(x), c(length(x), 1L))
  has_plain_class <- !is.object(x) || all(class(x) %in% c("ordered", "factor"))
  typeof(x) %in% c("double", "integer", "logical", "character") && is_vector && has_plain_class &&
    is.null(attr(x, "contrasts"))
}

# One column of all these replicates, end to end. Text and factors are positions in their `levels`.
joined_column <- function(items, name) {
  first <- .subset2(items[[1]], name)
  values <- unlist(lapply(items, function(item) unclass(.subset2(item, name))), use.names = FALSE)
  levels <- if (is.character(first)) setdiff(values, NA) else levels(first)
  list(
    kind = if (is.factor(first)) class(first)[1] else typeof(first),
    values = array(if (is.character(first)) match(values, levels) else values),
    levels = as.list(levels),
    is_matrix = !is.null(dim(first))
  )
}
