# Prints the packages that some others need, as far as this R lacks them.
# Arguments: a CRAN-like repository, and those others.

arguments <- commandArgs(trailingOnly = TRUE)
available <- available.packages(contrib.url(arguments[1], "source"))
if (!nrow(available)) stop(arguments[1], " cannot be reached, or lists no packages", call. = FALSE)

needs <- unlist(tools::package_dependencies(arguments[-1], available, recursive = TRUE))
cat(sort(setdiff(needs, .packages(all.available = TRUE))), sep = "\n")
