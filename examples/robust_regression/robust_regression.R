# What does robust regression cost under normal errors, and what does it gain under heavy tails?

library(MASS)

draw <- function(n, errors, slope) {
  x <- rnorm(n)
  noise <- switch(errors,
    normal = rnorm(n),
    t3 = rt(n, df = 3),
    contaminated = rnorm(n, sd = ifelse(runif(n) < 0.1, 10, 1))
  )
  data.frame(x, y = 1 + slope * x + noise)
}

truth <- function(slope) slope

slope_of <- function(fit) {
  row <- coef(summary(fit))["x", ]
  list(estimate = row[1], se = row[2], df = nobs(fit) - 2)
}

least_squares <- function(data) slope_of(lm(y ~ x, data))

# rlm() warns when it has not converged. Those replicates are counted, and kept.
huber <- function(data) slope_of(rlm(y ~ x, data))

bisquare <- function(data) slope_of(rlm(y ~ x, data, psi = psi.bisquare))

exact <- function(method, n, errors) {
  if (method == "least_squares" && errors == "normal") {
    list(bias = 0, variance = 1 / (n - 3), coverage = 0.95)
  } else {
    list(bias = 0)
  }
}
