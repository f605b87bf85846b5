draw <- function(n) {
  age <- rnorm(n)
  arm <- rep(0:1, n / 2)
  list(age = age, arm = arm, y = rbinom(n, 1, plogis(-1 + 0.8 * age + arm)))
}

truth <- function() 1

effect <- function(model, values) {
  row <- coef(summary(glm(model, binomial, values)))["arm", ]
  list(estimate = row[[1]], se = row[[2]])
}

adjusted <- function(data) effect(y ~ age + arm, data)
crude <- function(data) effect(y ~ arm, data)
