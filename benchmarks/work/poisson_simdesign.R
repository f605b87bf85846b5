# The Poisson study in SimDesign, on two cores.
library(SimDesign)

generate <- function(condition, fixed_objects) rpois(condition$n, condition$theta)

analyse <- function(condition, dat, fixed_objects) {
  c(mle = mean(dat), bayes = (sum(dat) + 1) / (condition$n + 1))
}

summarise <- function(condition, results, fixed_objects) {
  c(n_mse = condition$n * RMSE(results, condition$theta, MSE = TRUE))
}

print(runSimulation(
  createDesign(theta = 1:100 / 10, n = c(5, 50)), 10000, generate, analyse, summarise,
  parallel = TRUE, ncores = 2, save = FALSE, store_results = FALSE, verbose = FALSE
))
