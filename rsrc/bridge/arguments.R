# Arguments that were given as R code, such as `x=r:AirPassengers`. Python gets their plain values.
# R must get the objects themselves, with their class, names and type.

value_of_code <- function(path, text) as_argument(eval(str2lang(text), script(path)))

# The plain value, the whole object as bytes, and whether it makes sense at another length.
as_argument <- function(value) {
  list(value = value, bytes = serialize(value, NULL), resizable = is_resizable(value))
}

is_resizable <- function(x) {
  if (is.data.frame(x)) {
    return(all(vapply(x, is_resizable, NA)))
  }
  shorter <- tryCatch(resized(x, NROW(x) + 1), error = function(error) NULL)
  setequal(names(attributes(shorter)), names(attributes(x)))
}

resized <- function(x, size) {
  rows <- rep_len(seq_len(NROW(x)), size)
  if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]
}

# Puts the objects among the arguments. One that is there already holds numbers that the check has
# changed on purpose, and these take the place of the object's own.
with_objects <- function(arguments, objects) {
  for (name in names(objects)) {
    object <- unserialize(objects[[name]])
    if (name %in% names(arguments)) object <- refilled(object, arguments[[name]])
    arguments[name] <- list(object)
  }
  arguments
}

# `object` with the plain `values` in place of its own, and all its attributes kept.
refilled <- function(object, values) {
  if (is.null(object) || !(is.atomic(object) || is.list(object))) {
    return(object)
  }
  if (!is.data.frame(object) && length(values) != length(object)) {
    object <- resized(object, NROW(values))
  }
  if (length(values) != length(unclass(object))) stop("The values do not fit the object.")
  kept <- attributes(object)
  if (is.data.frame(object)) kept$row.names <- attr(values, "row.names")
  filled <- if (is.list(object)) {
    Map(refilled, unclass(object), as.list(values))
  } else {
    in_type_of(object, as.vector(unclass(values)))
  }
  attributes(filled) <- kept
  filled
}

# Whole numbers arrive as doubles. Numbers that are no longer whole must stay so.
in_type_of <- function(object, values) {
  converted <- suppressWarnings(as.vector(values, typeof(object)))
  is_same <- identical(is.na(converted), is.na(values)) && all(converted == values, na.rm = TRUE)
  if (is_same) converted else values
}

# Code for the object with these values; NULL if the plain values are that very object.
code_of_refilled <- function(path, bytes, values) {
  object <- refilled(unserialize(bytes), values)
  if (identical(object, values)) {
    return(NULL)
  }
  deparse1(object, control = c("keepNA", "keepInteger", "niceNames", "showAttributes", "digits17"))
}
