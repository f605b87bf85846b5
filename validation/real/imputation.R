# A covariate is missing more often where the outcome is large. Does imputing it remove the bias?
suppressPackageStartupMessages(library(mice))

draw <- function(missing) {
  d <- data.frame(x = rnorm(120), g = factor(sample(c("a", "b"), 120, TRUE)))
  d$y <- 1 + 0.5 * d$x + 0.3 * (d$g == "b") + rnorm(120)
  d$x[runif(120) < plogis(qlogis(missing) + d$y - 1)] <- NA
  d
}

truth <- function() c(x = 0.5, gb = 0.3)

complete_cases <- function(data) broom::tidy(lm(y ~ x + g, data), conf.int = TRUE)

imputed <- function(data) {
  sets <- mice(data, m = 5, maxit = 2, method = "norm", printFlag = FALSE)
  summary(pool(with(sets, lm(y ~ x + g))), conf.int = TRUE)
}
