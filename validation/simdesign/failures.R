# A log odds ratio with empty cells: errors and warnings, and a data frame as the result.
library(SimDesign)

Design <- createDesign(n = c(12, 50))

Generate <- function(condition, fixed_objects) rbinom(2, condition$n, c(0.3, 0.15))

Analyse <- function(condition, dat, fixed_objects) {
  cells <- c(dat, condition$n - dat)
  if (any(cells == 0)) stop("a cell is empty")
  if (any(cells < 2)) warning("a cell is nearly empty")
  data.frame(estimate = sum(log(cells) * c(1, -1, -1, 1)), se = sqrt(sum(1 / cells)), kind = "wald")
}

Summarise <- function(condition, results, fixed_objects) {
  truth <- qlogis(0.3) - qlogis(0.15)
  with(results, data.frame(bias = bias(estimate, truth), RSE = RSE(se, estimate)))
}

res <- runSimulation(Design, 1000, Generate, Analyse, Summarise)
SimExtract(res, what = "errors")
