# A routine's result with nothing dropped in silence: code is named as code, and attributes that
# plain() would lose are set beside their value. twinsim.ports.values.trees reads this form.

structural_attributes <- c("names", "dim", "dimnames", "levels", "row.names", "class")

annotated <- function(x) {
  if (is.null(x) || (is.atomic(x) && is.null(attributes(x)))) {
    return(x)
  }
  if (is.language(x) || is.function(x) || !typeof(x) %in% data_types) {
    return(list(.twinsim_code = TRUE))
  }
  if (typeof(x) == "S4") annotated_s4(x) else annotated_data(x)
}

data_types <- c("logical", "integer", "double", "complex", "character", "raw", "list", "S4")

annotated_s4 <- function(x) {
  if (methods::is(x, "Matrix")) {
    return(methods::as(x, "matrix"))
  }
  lapply(attributes(x)[names(attributes(x)) != "class"], annotated)
}

annotated_data <- function(x) {
  extra <- attributes(x)[setdiff(names(attributes(x)), structural_attributes)]
  kind <- class(x)[1]
  if (is.list(x) && !is.data.frame(x) && !inherits(x, "POSIXlt")) {
    kind <- if (inherits(x, c("htest", "power.htest", "pairwise.htest"))) "htest" else kind
    x <- lapply(unclass(x), annotated)
  }
  if (!length(extra) && kind != "htest") {
    return(x)
  }
  list(.twinsim_value = x, kind = kind, attributes = lapply(extra, annotated))
}
