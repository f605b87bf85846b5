# A list of generators with GenerateIf(), a factor in the design, and one number as the result.
library(SimDesign)

Design <- createDesign(shape = factor(c("flat", "skewed")), n = c(5, 25))

flat <- function(condition, fixed_objects) {
  GenerateIf(shape == "flat", condition)
  runif(condition$n, 0, sqrt(12))
}

skewed <- function(condition, fixed_objects) {
  Attach(condition)
  GenerateIf(as.integer(shape) == 2)
  rexp(n)
}

res <- runSimulation(
  Design, 1000,
  generate = list(flat = flat, skewed = skewed),
  analyse = function(condition, dat, fixed_objects) sd(dat),
  summarise = function(condition, results, fixed_objects) {
    c(bias = bias(results, 1), MAE = MAE(results, 1))
  }
)
