# The Poisson study as the plain double loop.
set.seed(1)
for (n in c(5, 50)) {
  for (theta in 1:100 / 10) {
    mle <- bayes <- numeric(10000)
    for (b in 1:10000) {
      x <- rpois(n, theta)
      mle[b] <- mean(x)
      bayes[b] <- (sum(x) + 1) / (n + 1)
    }
    cat(n, theta, n * mean((mle - theta)^2), n * mean((bayes - theta)^2), "\n")
  }
}
