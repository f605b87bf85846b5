# A table for each replicate. The design is a plain data frame with NA, and the call is wrapped.
require("SimDesign")

Design <- data.frame(n = c(10, 40, 40), cap = c(NA, NA, 2))

Generate <- function(condition, fixed_objects) {
  x <- rexp(condition$n)
  if (is.na(condition$cap)) x else pmin(x, condition$cap)
}

Analyse <- function(condition, dat, fixed_objects) {
  data.frame(level = c(0.5, 0.9), estimate = quantile(dat, c(0.5, 0.9), names = FALSE))
}

Summarise <- function(condition, results, fixed_objects) {
  estimates <- t(vapply(results, function(table) table$estimate, c(median = 0, upper = 0)))
  c(relative = bias(estimates, qexp(c(0.5, 0.9)), type = "relative"))
}

run <- function(replications) runSimulation(Design, replications, Generate, Analyse, Summarise)
res <- run(500)
