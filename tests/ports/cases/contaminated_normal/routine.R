contaminated <- function(n, share) ifelse(runif(n) < share, rnorm(n, 0, 10), rnorm(n))
