# Size and power of two t tests. A design with `subset`, data in a list, nc() and EDR().
library(SimDesign)

Design <- createDesign(
  n1 = c(10, 30), sd_ratio = c(1, 3), shift = c(0, 0.8),
  subset = !(sd_ratio == 3 & shift > 0)
)

Generate <- function(condition, fixed_objects = NULL) {
  with(condition, list(a = rnorm(n1, shift, sd_ratio), b = rnorm(30)))
}

Analyse <- function(condition, dat, fixed_objects = NULL) {
  welch <- t.test(dat$a, dat$b)$p.value
  pooled <- t.test(dat$a, dat$b, var.equal = TRUE)$p.value
  nc(welch, pooled)
}

Summarise <- function(condition, results, fixed_objects = NULL) EDR(results, alpha = 0.05)

res <- runSimulation(Design, 1000, Generate, Analyse, Summarise, seed = 11:16)
subset(res, shift == 0)
