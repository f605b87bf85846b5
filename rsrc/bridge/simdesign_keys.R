# What a captured script's replicates rest on, for reuse.

# The fingerprint of the script's functions and fixed objects or, given a `row`, of that row's
# condition and of the fixed objects that `prepare` makes for it.
simdesign_fingerprint <- function(path, at, folders) {
  script(path)
  call <- captured$call
  if (is.null(at$row)) {
    deciding <- call[c("generate", "analyse", "prepare", "control", "packages")]
    value <- c(deciding, quote(SimDesign::runSimulation))
    fixed <- call$fixed_objects
  } else {
    value <- prepared(at)$condition
    fixed <- if (is.function(call$prepare)) prepared(at)$fixed_objects
  }
  # fingerprint() follows global names. The entries are no part of the user's code.
  rm(list = names(simdesign_entries()), envir = globalenv())
  list2env(list(.captured = value, .fixed_objects = fixed), globalenv())
  on.exit({
    rm(".captured", ".fixed_objects", envir = globalenv())
    list2env(simdesign_entries(), globalenv())
  })
  fingerprint(path, c(".captured", ".fixed_objects"), NULL, folders)
}
