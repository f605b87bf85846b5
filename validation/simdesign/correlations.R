# Two correlations. `packages`, `prepare`, and a list as a column of the design.
library(SimDesign)

Design <- createDesign(rho = c(0, 0.6), scales = list(c(1, 1), c(1, 4)))

prepare <- function(condition, fixed_objects) {
  scales <- condition$scales[[1]]
  fixed_objects$sigma <- matrix(c(1, condition$rho, condition$rho, 1), 2) * outer(scales, scales)
  fixed_objects
}

Generate <- function(condition, fixed_objects) {
  rmvnorm(fixed_objects$n, sigma = fixed_objects$sigma)
}

Analyse <- function(condition, dat, fixed_objects) {
  c(r = cor(dat)[1, 2], `log ratio` = log(sd(dat[, 2]) / sd(dat[, 1])))
}

Summarise <- function(condition, results, fixed_objects) {
  names(results) <- toTitleCase(names(results))
  c(mean = colMeans(results), sd = colSDs(results))
}

res <- runSimulation(
  Design, 800, Generate, Analyse, Summarise,
  prepare = prepare, fixed_objects = list(n = 20), packages = "tools"
)
