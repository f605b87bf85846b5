suppressPackageStartupMessages(library(lmerTest))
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

cluster_robust <- function(data, clusters) {
  fit <- lm(y ~ treated, data)
  covariance <- vcovCL(fit, cluster = data$cluster, type = "HC2")
  se <- sqrt(covariance["treated", "treated"])
  list(estimate = coef(fit)[["treated"]], se = se, df = clusters - 2)
}

mixed_model <- function(data) {
  # With so few clusters their variance is often estimated as 0, which needs no message each time.
  # This optimizer gets closer to the optimum than the default does.
  control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-9), check.conv.singular = "ignore")
  fit <- lmer(y ~ treated + (1 | cluster), data, control = control)
  row <- coef(summary(fit))["treated", ]
  list(estimate = row[[1]], se = row[[2]], p_value = row[["Pr(>|t|)"]], df = row[["df"]])
}
