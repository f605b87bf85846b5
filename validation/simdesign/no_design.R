# The longest run of heads. No design and no generator, and the package is never attached.
longest_run <- function(flips) with(rle(flips), max(0, lengths[values]))

res <- SimDesign::runSimulation(
  replications = 2000,
  analyse = function(condition, dat, fixed_objects) c(run = longest_run(runif(50) < 0.5)),
  summarise = function(condition, results, fixed_objects) {
    c(mean = mean(results$run), long = mean(results$run >= 7), sd = sd(results$run))
  }
)
