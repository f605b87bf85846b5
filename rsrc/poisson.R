# The R twin of pysrc/studies/poisson.py: n independent Poisson(theta) counts.

draw <- function(n, theta) rpois(n, theta)

truth <- function(theta) theta

mle <- function(data, n) sum(data) / n

bayes <- function(data, n) (sum(data) + 1) / (n + 1)

# The original double loop: n x MSE from B samples at each of `points` values of theta up to 10.
risk_curves <- function(n, B = 10000, points = 100) {
  theta <- seq_len(points) * 10 / points
  n_mse_mle <- n_mse_bayes <- mcse_mle <- mcse_bayes <- numeric(points)
  for (j in seq_len(points)) {
    by_mle <- by_bayes <- numeric(B)
    for (b in seq_len(B)) {
      # Written out, as calling the two methods would add a third to the time.
      total <- sum(rpois(n, theta[j]))
      by_mle[b] <- total / n
      by_bayes[b] <- (total + 1) / (n + 1)
    }
    loss_mle <- n * (by_mle - theta[j])^2
    loss_bayes <- n * (by_bayes - theta[j])^2
    n_mse_mle[j] <- mean(loss_mle)
    n_mse_bayes[j] <- mean(loss_bayes)
    mcse_mle[j] <- sd(loss_mle) / sqrt(B)
    mcse_bayes[j] <- sd(loss_bayes) / sqrt(B)
  }
  data.frame(theta, n_mse_mle, n_mse_bayes, mcse_mle, mcse_bayes)
}
