# Reduces a value to the vectors, lists and attributes that twinsim.r.codec reads.
plain <- function(x) {
  if (is.null(x) || (is.atomic(x) && is.null(attributes(x)))) {
    return(x)
  }
  if (!is.atomic(x) && !is.list(x)) {
    return(plain_other(x))
  }
  if (is.vector(x, "list")) { # It has no attribute but its names.
    return(lapply(x, plain))
  }
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  kept <- attributes(x)
  kept <- kept[names(kept) %in% c("names", "dim", "dimnames", "levels", "row.names")]
  if (is.data.frame(x)) kept$class <- "data.frame"
  if (is.factor(x)) kept$class <- c(if (is.ordered(x)) "ordered", "factor")
  x <- if (is.list(x)) lapply(unclass(x), plain) else x
  attributes(x) <- if (length(kept)) lapply(kept, plain)
  x
}

plain_other <- function(x) {
  if (is.language(x)) {
    deparse1(x)
  } else if (typeof(x) == "S4") {
    plain(attributes(x)[names(attributes(x)) != "class"])
  } else {
    sprintf("<R %s>", mode(x))
  }
}
