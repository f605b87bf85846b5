waiting <- function(n, lambda, seed = 42) {
  set.seed(seed)
  wait <- numeric(n)
  for (i in 2:n) wait[i] <- max(0, wait[i - 1] + rexp(1) - rexp(1, lambda))
  wait
}
