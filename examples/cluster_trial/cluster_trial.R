suppressPackageStartupMessages(library(lme4))
library(sandwich)

draw <- function(clusters, icc, effect, smallest, largest) {
  cluster <- rep(seq_len(clusters) - 1, sample(smallest:largest, clusters, replace = TRUE))
  treated <- cluster %% 2
  between <- rnorm(clusters, sd = sqrt(icc))
  within <- rnorm(length(cluster), sd = sqrt(1 - icc))
  data.frame(y = effect * treated + between[cluster + 1] + within, cluster, treated)
}

least_squares <- function(data) {
  fit <- lm(y ~ treated, data)
  row <- coef(summary(fit))["treated", ]
  list(estimate = row[[1]], se = row[[2]], p_value = row[[4]], df = fit$df.residual)
}

by_clusters <- function(estimates, covariance, clusters) {
  se <- sqrt(covariance["treated", "treated"])
  list(estimate = estimates[["treated"]], se = se, df = clusters - 2)
}

cluster_robust <- function(data, clusters) {
  fit <- lm(y ~ treated, data)
  by_clusters(coef(fit), vcovCL(fit, cluster = data$cluster, type = "HC2"), clusters)
}

mixed_model <- function(data, clusters) {
  # With so few clusters their variance is often estimated as 0, which needs no message each time.
  # This optimizer gets closer to the optimum than the default does.
  control <- lmerControl("bobyqa", check.conv.singular = "ignore")
  fit <- lmer(y ~ treated + (1 | cluster), data, control = control)
  by_clusters(fixef(fit), vcov(fit), clusters)
}
