truncated <- function(n, upper) {
  vapply(seq_len(n), function(i) {
    x <- rnorm(1)
    while (x > upper) x <- rnorm(1)
    x
  }, 0)
}
