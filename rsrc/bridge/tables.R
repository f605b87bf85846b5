# A table from saveRDS(), or an object from save(). A column loses its class on the way to Python,
# so one whose stored numbers are not its values is spelt out as text, or else named in `unread`.
read_saved_table <- function(path, object = NULL) {
  table <- if (is.null(object)) readRDS(path) else saved_objects(path)[[object]]
  table <- spelt_out(if (is.matrix(table)) as.data.frame(unclass(table)) else table)
  if (is_list_of_rows(table)) table <- lapply(table, function(row) list2DF(as.list(row)))
  if (is_list_of_frames(table)) {
    problem <- why_not_stacked(table)
    if (!is.null(problem)) {
      return(list(problem = problem))
    }
    unread <- unread_classes(table[[1]])
    table <- do.call(rbind, c(lapply(unname(table), as.data.frame), make.row.names = FALSE))
  } else {
    unread <- unread_classes(table)
  }
  list(table = table, unread = as.list(unread))
}

# lapply() over the replicates leaves such a list, whose frames belong one below the other.
is_list_of_frames <- function(x) {
  is.list(x) && !is.data.frame(x) && any(vapply(x, is.data.frame, NA))
}

# So does it leave a list of results such as c(b = 1, se = 2), each of which is one row.
is_list_of_rows <- function(x) {
  is_row <- function(row) !is.null(names(row)) && all(lengths(row) == 1)
  is.list(x) && is.null(names(x)) && length(x) > 0 && all(vapply(x, is_row, NA))
}

# The end of a sentence about the file, or NULL if the frames can be stacked without loss.
why_not_stacked <- function(frames) {
  columns <- names(Find(is.data.frame, frames))
  fits <- vapply(frames, function(x) is.data.frame(x) && setequal(names(x), columns), NA)
  if (!all(fits)) {
    paste0(
      "is a list whose element ", which(!fits)[1], " is not a data frame with the columns ",
      toString(columns), ". Save one data frame, with NA for a replicate that failed"
    )
  } else if (length(frames) > 1 && !is.null(names(frames)) && !has_label_column(frames)) {
    paste0(
      "is a list of data frames whose names, such as `", names(frames)[1], "`, no column holds. ",
      "Save one data frame with a column for them, or unname() the list if they do not matter"
    )
  }
}

# Whether some column has one value in each frame, and another in each.
has_label_column <- function(frames) {
  any(vapply(names(frames[[1]]), function(column) {
    values <- lapply(frames, function(frame) unique(frame[[column]]))
    all(lengths(values) == 1) && !anyDuplicated(values)
  }, NA))
}

# The column names of each table in a file from save().
saved_tables <- function(path) {
  lapply(saved_objects(path), function(x) {
    if (is_list_of_frames(x)) x <- Find(is.data.frame, x)
    if (is_list_of_rows(x)) x <- x[[1]]
    as.list(if (is.matrix(x)) colnames(x) else names(x))
  })
}

# Where a script has saved its results as loose vectors, the longest are the columns of one table.
saved_objects <- function(path) {
  saved <- new.env()
  objects <- mget(load(path, saved), saved)
  objects <- objects[!startsWith(names(objects), ".")]
  is_column <- function(x) is.atomic(x) && is.null(dim(x)) && length(x) > 1
  is_table <- function(x) {
    is.data.frame(x) || is_list_of_frames(x) || is_list_of_rows(x) ||
      (is.matrix(x) && !is.null(colnames(x))) ||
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
