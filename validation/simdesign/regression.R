# Least squares on a fixed design matrix. `fixed_objects`, and a list of vectors as the result.
library(SimDesign)

set.seed(4)
fixed <- list(X = cbind(1, matrix(rnorm(80), 40)), beta = c(1, 0.5, 0))

Generate <- function(condition, fixed_objects) {
  Attach(fixed_objects)
  drop(X %*% beta) + rnorm(nrow(X), sd = condition$sigma)
}

Analyse <- function(condition, dat, fixed_objects) {
  fit <- lm.fit(fixed_objects$X, dat)
  covariance <- sum(fit$residuals^2) / fit$df.residual * chol2inv(fit$qr$qr)
  list(estimate = fit$coefficients, covariance = covariance, label = "ols")
}

Summarise <- function(condition, results, fixed_objects) {
  estimates <- do.call(rbind, lapply(results, `[[`, "estimate"))
  model <- Reduce(`+`, lapply(results, `[[`, "covariance")) / length(results)
  c(bias = bias(estimates, fixed_objects$beta), ratio = diag(model) / colVars(estimates))
}

res <- runSimulation(
  createDesign(sigma = c(0.5, 2)), 600, Generate, Analyse, Summarise,
  fixed_objects = fixed
)
