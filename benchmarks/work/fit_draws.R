# The data of the studies that fit_methods.py times.

slopes <- function() {
  id <- rep(1:30, each = 6)
  t <- rep(0:5, 30)
  arm <- id %% 2
  y <- rnorm(30)[id] + (rnorm(30, sd = 0.3)[id] + 0.2 * arm) * t + rnorm(180)
  data.frame(id, t, arm, y)
}

clusters <- function() {
  id <- rep(1:30, each = 10)
  arm <- id %% 2
  data.frame(id, arm, y = rbinom(300, 1, plogis(0.5 * arm + rnorm(30, sd = 0.7)[id])))
}

logistic <- function() {
  age <- rnorm(200)
  arm <- rep(0:1, 100)
  data.frame(age, arm, y = rbinom(200, 1, plogis(-1 + 0.8 * age + arm)))
}
