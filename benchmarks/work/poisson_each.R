draw <- function(n, theta) rpois(n, theta)
truth <- function(theta) theta
mle <- function(data) mean(data)
bayes <- function(data, n) (sum(data) + 1) / (n + 1)
