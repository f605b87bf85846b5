chain <- function(steps, step) {
  x <- numeric(steps)
  for (i in 2:steps) {
    proposal <- x[i - 1] + runif(1, -step, step)
    accept <- runif(1) < dnorm(proposal) / dnorm(x[i - 1])
    x[i] <- if (accept) proposal else x[i - 1]
  }
  list(draws = x, moved = mean(diff(x) != 0))
}
