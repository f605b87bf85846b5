# The R twin of pysrc/studies/stopped_bernoulli.py: s successes and f failures when a rule stops.
# rgeom() counts the failures before a success, from 0.

truth <- function(p) p

fixed_n <- function(p, n) {
  s <- draws <- 0
  while (draws < n) {
    draws <- draws + rgeom(1, p) + 1
    if (draws <= n) s <- s + 1
  }
  list(estimate = s / n, cost = n)
}

geometric_unbiased <- function(p) {
  f <- rgeom(1, p)
  list(estimate = as.numeric(f == 0), cost = f + 1)
}

geometric_naive <- function(p) {
  f <- rgeom(1, p)
  list(estimate = 1 / (f + 1), cost = f + 1)
}

negative_binomial <- function(p, r) {
  f <- sum(rgeom(r, p))
  list(estimate = (r - 1) / (r + f - 1), cost = r + f)
}

capped <- function(p, r, m) {
  s <- f <- 0
  while (s < r && f < m) {
    f <- min(f + rgeom(1, p), m)
    if (f < m) s <- s + 1
  }
  list(estimate = min(r - 1, s) / (s + f - 1), cost = s + f)
}
