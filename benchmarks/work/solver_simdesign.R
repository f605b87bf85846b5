library(SimDesign)

generate <- function(condition, fixed_objects) {
  list(x = rnorm(condition$n), y = rnorm(condition$n, 0.5))
}
analyse <- function(condition, dat, fixed_objects) {
  c(p = t.test(dat$x, dat$y, var.equal = TRUE)$p.value)
}
summarise <- function(condition, results, fixed_objects) c(power = EDR(results, alpha = 0.05))

set.seed(1)
solved <- SimSolve(
  createDesign(n = NA),
  b = 0.8, interval = c(20, 200), generate = generate, analyse = analyse, summarise = summarise,
  verbose = FALSE, save = FALSE
)
cat(solved$n, summary(solved)$total.replications, "\n")
