# Coverage of an interval for a proportion. Unnamed bounds, ECR(), and a count for each row.
library(SimDesign)

Design <- createDesign(p = seq(0.1, 0.5, by = 0.2), n = 40)

Generate <- function(condition, fixed_objects) rbinom(1, condition$n, condition$p)

Analyse <- function(condition, dat, fixed_objects) {
  share <- dat / condition$n
  share + c(-1, 1) * qnorm(0.95) * sqrt(share * (1 - share) / condition$n)
}

Summarise <- function(condition, results, fixed_objects) {
  c(coverage = ECR(results, parameter = condition$p), width = mean(results[, 2] - results[, 1]))
}

res <- runSimulation(Design, replications = c(2000, 1000, 500), Generate, Analyse, Summarise)
