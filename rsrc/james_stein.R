# The R twin of pysrc/studies/james_stein.py: z ~ N(mu, I) in dimension N.
# Both languages take `mu` from Python's `setup`.

draw <- function(N, mu) rnorm(N, mu)

truth <- function(mu) mu

mle <- function(data) data

james_stein <- function(data, N) (1 - (N - 2) / sum(data^2)) * data

positive_part <- function(data, N) max(0, 1 - (N - 2) / sum(data^2)) * data

# The original experiment, as a plain loop: the losses of 100 replicates for one mean vector.
run_experiment <- function(N) {
  replicates <- 100
  mu <- rnorm(N)
  loss <- function(estimate) sum((estimate - mu)^2) / N
  err_MLE <- err_JSE <- numeric(replicates)
  for (i in seq_len(replicates)) {
    z <- mu + rnorm(N)
    err_MLE[i] <- loss(mle(z))
    err_JSE[i] <- loss(james_stein(z, N))
  }
  data.frame(err_MLE, err_JSE)
}
