hodges <- function(reps, n) {
  means <- colMeans(matrix(rnorm(reps * n, 0.2), n))
  ifelse(abs(means) < n^-0.25, 0, means)
}
