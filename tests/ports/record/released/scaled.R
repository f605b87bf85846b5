scaled <- function(d, k, shift = 1) {
  if (k < 0) stop("negative")
  y <- sample(d$y) * k + rnorm(3, shift) + rbinom(3, 4, 0.5)
  list(spread = var(y), n = length(y), first = names(d)[1])
}
