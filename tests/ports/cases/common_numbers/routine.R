compare_arms <- function(n, effect) {
  outcome <- function(shift) {
    set.seed(11)
    exp(shift + rnorm(n))
  }
  list(control = mean(outcome(0)), treated = mean(outcome(effect)))
}
