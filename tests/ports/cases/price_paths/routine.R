paths <- function(n, days, sigma) {
  out <- matrix(0, n, days)
  for (i in 1:n) {
    price <- 100
    for (t in 1:days) out[i, t] <- price <- price * exp(rnorm(1, -sigma^2 / 2, sigma))
  }
  out
}
