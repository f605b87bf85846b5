# A captured script's `summarise`, on a row's stored replicates and on resamples of them.

# `returned` has the serialized result of each replicate that did not fail.
simdesign_summary <- function(path, at, returned, seed, count) {
  script(path)
  arguments <- prepared(at)[c("condition", "fixed_objects")]
  each <- lapply(returned, unserialize)
  refuse_state_for_summarise(unique(unlist(lapply(each, attr, "twinsim", exact = TRUE))))
  each <- lapply(each, `attr<-`, "twinsim", NULL)
  summarise <- captured$call$summarise
  if (is.function(summarise)) {
    results <- simdesign_results(captured$insides, captured$rows[[at$row]], each)
  } else {
    results <- table_of_numbers(each)
    summarise <- function(condition, results, fixed_objects) colMeans(results)
  }
  all_rows <- seq_along(each)
  measure <- function(rows) {
    some <- if (identical(rows, all_rows)) results else resample_of(results, rows, length(each))
    given <- call_as("Summarise", summarise, append(arguments, list(results = some), 1))
    is_one_row <- (is.data.frame(given) || is.matrix(given)) && nrow(given) == 1
    named_numbers(if (is_one_row) simdesign_values(captured$insides, given) else given)
  }
  before <- script_state()
  found <- with_bootstrap(measure, length(each), seed, count)
  changed <- changed_since(before)
  if (length(changed)) {
    start_stream(seed)
    if (!identical(unname(measure(all_rows)), found$values)) {
      stop(
        "it changes `", changed[1], "`, and gives other values when it is called again. twinsim ",
        "calls it many times for each row, so it must keep nothing between calls.",
        call. = FALSE
      )
    }
  }
  found
}

resample_of <- function(results, rows, count) {
  # SimDesign stacks by the form of the first result, so later ones may have brought more rows.
  if (NROW(results) != count) stop("the rows are not the replicates")
  if (is.data.frame(results)) some_rows(results, rows) else results[rows]
}

# A data frame with a row for each result, and a column for each number that any of them has.
table_of_numbers <- function(each) {
  each <- lapply(each, named_numbers)
  labels <- unique(unlist(lapply(each, names)))
  cells <- as.numeric(unlist(lapply(each, `[`, labels), use.names = FALSE))
  as.data.frame(matrix(cells, length(each), byrow = TRUE, dimnames = list(NULL, labels)))
}
