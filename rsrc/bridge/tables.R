# A table from saveRDS(), or an object from save(). A column loses its class on the way to Python,
# so one whose stored numbers are not its values is spelt out as text, or else named in `unread`.
read_saved_table <- function(path, object = NULL) {
  table <- if (is.null(object)) readRDS(path) else saved_objects(path)[[object]]
  table <- spelt_out(if (is.matrix(table)) as.data.frame(unclass(table)) else table)
  list(table = table, unread = as.list(unread_classes(table)))
}

# The column names of each table in a file from save().
saved_tables <- function(path) {
  lapply(saved_objects(path), function(x) as.list(if (is.matrix(x)) colnames(x) else names(x)))
}

# Where a script has saved its results as loose vectors, the longest are the columns of one table.
saved_objects <- function(path) {
  saved <- new.env()
  objects <- mget(load(path, saved), saved)
  objects <- objects[!startsWith(names(objects), ".")]
  is_column <- function(x) is.atomic(x) && is.null(dim(x)) && length(x) > 1
  is_table <- function(x) {
    is.data.frame(x) || (is.matrix(x) && !is.null(colnames(x))) ||
      (is.list(x) && !is.null(names(x)) && all(vapply(x, is_column, NA)))
  }
  loose <- Filter(is_column, objects)
  longest <- loose[lengths(loose) == max(0, lengths(loose))]
  c(Filter(is_table, objects), if (length(longest)) list(vectors = lapply(longest, unname)))
}

spelt_out <- function(x) {
  if (inherits(x, "integer64")) {
    integer64_text(x)
  } else if (inherits(x, "Date")) {
    format(.Date(as.numeric(x)))
  } else if (inherits(x, "POSIXt")) {
    format(as.POSIXct(x), digits = 6, usetz = TRUE)
  } else if (is.list(x)) {
    `attributes<-`(lapply(unclass(x), spelt_out), attributes(x))
  } else {
    x
  }
}

unread_classes <- function(x) {
  as_stored <- c(
    "factor", "ordered", "numeric", "integer", "logical", "difftime", "units", "labelled",
    "haven_labelled", "list", "matrix", "table", "ts"
  )
  kind <- setdiff(oldClass(x), "AsIs")[1]
  if (is.list(x)) {
    unlist(lapply(unclass(x), unread_classes))
  } else if (is.object(x) && !is.character(x) && !is.na(kind) && !kind %in% as_stored) {
    kind
  }
}

# bit64 keeps each integer in the bits of a double, and need not be installed here.
integer64_text <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  parts <- matrix(readBin(bytes, "integer", length(bytes) / 2, 2, FALSE, "little"), 4)
  negative <- parts[4, ] >= 2^15
  sign <- 1 - 2 * negative
  high <- sign * ((parts[4, ] - 2^16 * negative) * 2^16 + parts[3, ])
  low <- sign * (parts[2, ] * 2^16 + parts[1, ])
  # 2^32 is 4294 millions and 967296, and no product here is too large to be exact.
  units <- high * 967296 + low
  digits <- sprintf("%.0f%06.0f", abs(high * 4294 + units %/% 1e6), abs(units %% 1e6))
  text <- paste0(ifelse(negative, "-", ""), sub("^0+(.)", "\\1", digits))
  replace(text, text == "-9223372036854775808", NA)
}
