logit_fit <- function(n, beta) {
  x <- rnorm(n)
  y <- rbinom(n, 1, plogis(0.5 + beta * x))
  coef(summary(glm(y ~ x, family = binomial)))[, 1:2]
}
