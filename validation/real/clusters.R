# A cluster-randomized trial with few clusters: a mixed model, or a t test on cluster means?
rm(list = ls())
library(lme4)
set.seed(2024)
options(contrasts = c("contr.treatment", "contr.poly"))

draw <- function(k, icc) {
  sizes <- 5 + rpois(k, 10)
  d <- data.frame(site = factor(rep(seq_len(k), sizes)))
  d$arm <- as.integer(d$site) %% 2
  d$y <- 0.3 * d$arm + rnorm(k, 0, sqrt(icc))[d$site] + rnorm(nrow(d), 0, sqrt(1 - icc))
  d
}

truth <- function() 0.3

fit_model <- function(data) lmer(y ~ arm + (1 | site), data)

mixed <- function(data, k) {
  fit <- fit_model(data)
  row <- coef(summary(fit))["arm", ]
  list(estimate = row["Estimate"], se = row["Std. Error"], df = k - 2, singular = isSingular(fit))
}

cluster_means <- function(data) {
  test <- t.test(y ~ I(1 - arm), aggregate(y ~ site + arm, data, mean), var.equal = TRUE)
  ends <- test$conf.int
  c(estimate = mean(ends), conf.low = ends[1], conf.high = ends[2], p.value = test$p.value)
}
