boot.ci <- function(x, B, conf.level = 0.9) {
  means <- replicate(B, mean(sample(x, replace = TRUE)))
  tail <- (1 - conf.level) / 2
  c(se = sd(means), lower = unname(quantile(means, tail)), upper = unname(quantile(means, 1 - tail)))
}
