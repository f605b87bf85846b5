# The R twin of pysrc/studies/event_probability.py: N draws of three binary variables.

draw <- function(N, table) {
  # A cell's number, written in binary, is a1 a2 a3.
  cell <- sample.int(8, N, replace = TRUE, prob = table) - 1
  list(a1 = cell %/% 4, a2 = cell %/% 2 %% 2, a3 = cell %% 2)
}

sample_share <- function(data) {
  a1 <- data$a1
  a2 <- data$a2
  a3 <- data$a3
  list(
    marginal = mean(1 - a2),
    joint = mean(a1 * (1 - a3)),
    # 0 / 0 is NaN, which counts as undefined.
    conditional = sum(a1 * (1 - a2)) / sum(1 - a2)
  )
}

first_draw <- function(data) sample_share(lapply(data, `[`, 1))

always_zero <- function() list(marginal = 0, joint = 0, conditional = 0)
