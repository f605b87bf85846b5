# A method's result as it is, for twinsim.engine.functions.reshaping to read.

deepest_list <- 4

# `wanted` names the elements of a list that the config picks, if it picks any by name.
as_returned <- function(x, wanted = NULL, depth = 0) {
  if (is.atomic(x) && is.null(attributes(x))) {
    return(x)
  }
  if (is.data.frame(x)) {
    named_rows <- is.character(attr(x, "row.names"))
    columns <- lapply(unclass(x), function(column) unname(as_returned(column, depth = depth + 1)))
    return(list("<columns>" = columns, "<row names>" = if (named_rows) as.list(rownames(x))))
  }
  if (is.factor(x)) {
    return(structure(as.character(x), names = names(x)))
  }
  if (is.null(x) || (is.atomic(x) && !inherits(x, "try-error"))) {
    return(x)
  }
  if (!is.list(x) || inherits(x, "condition") || depth > deepest_list) {
    return(list("<other>" = paste("a", class(x)[1])))
  }
  x <- unclass(x)
  # A fitted model is large, and little of it is wanted.
  if (length(wanted) && !is.null(names(x))) {
    is_skipped <- !names(x) %in% wanted & !vapply(x, is.data.frame, NA)
    x[is_skipped] <- list(NULL)
  }
  lapply(x, as_returned, depth = depth + 1)
}
