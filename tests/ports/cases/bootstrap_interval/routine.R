boot.ci <- function(x, B, conf.level = 0.9) {
  means <- replicate(B, mean(sample(x, replace = TRUE)))
  tail <- (1 - conf.level) / 2
  ends <- quantile(means, c(tail, 1 - tail), names = FALSE)
  c(se = sd(means), lower = ends[1], upper = ends[2])
}
