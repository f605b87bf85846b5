# The studies of fits_*.py in R, on two cores: Rscript fits_peers.R PEER REPS

peer <- commandArgs(TRUE)[1]
reps <- as.integer(commandArgs(TRUE)[2])
sizes <- c(80, 200, 500)

logistic_data <- function(n) {
  age <- rnorm(n)
  arm <- rep(0:1, n / 2)
  list(age = age, arm = arm, y = rbinom(n, 1, plogis(-1 + 0.8 * age + arm)))
}

# Each replicate gives an estimate and its standard error, for each method.
with_glm <- function(data) {
  effect <- function(model) coef(summary(glm(model, binomial, data)))["arm", 1:2]
  unname(c(effect(y ~ age + arm), effect(y ~ arm)))
}

logit <- binomial()
with_glm_fit <- function(n) {
  data <- logistic_data(n)
  effect <- function(x) {
    fit <- glm.fit(x, data$y, family = logit)
    c(fit$coefficients[2], sqrt(chol2inv(fit$R)[2, 2]))
  }
  c(effect(cbind(1, data$arm, data$age)), effect(cbind(1, data$arm)))
}

with_coxph <- function(n) {
  age <- rnorm(n)
  arm <- rep(0:1, n / 2)
  event <- rexp(n) / exp(0.8 * age + arm)
  left <- rexp(n, 1 / 2)
  fit <- coxph(Surv(pmin(event, left), event < left) ~ age + arm)
  c(coef(fit)[2], sqrt(fit$var[2, 2]))
}

with_lmer <- function(n) {
  age <- rnorm(n)
  cluster <- rep(seq_len(n / 10), each = 10)
  arm <- cluster %% 2
  y <- 0.8 * age + arm + rnorm(n / 10, sd = 0.4)[cluster] + rnorm(n)
  fit <- suppressMessages(lmer(y ~ age + arm + (1 | cluster)))
  c(fixef(fit)[3], sqrt(vcov(fit, correlation = FALSE)[3, 3]))
}

measures <- function(results) {
  errors <- results[, c(TRUE, FALSE), drop = FALSE] - 1
  c(bias = colMeans(errors), coverage = colMeans(abs(errors) < 1.96 * results[, c(FALSE, TRUE)]))
}

if (peer == "SimDesign") {
  library(SimDesign)
  print(runSimulation(
    createDesign(n = sizes), reps,
    function(condition, fixed_objects) as.data.frame(logistic_data(condition$n)),
    function(condition, dat, fixed_objects) setNames(with_glm(dat), c("a", "a_se", "c", "c_se")),
    function(condition, results, fixed_objects) measures(as.matrix(results)),
    parallel = TRUE, ncores = 2, save = FALSE, store_results = FALSE, verbose = FALSE
  ))
} else {
  if (peer == "coxph") library(survival)
  if (peer == "lmer") library(lme4)
  one <- list(glm.fit = with_glm_fit, coxph = with_coxph, lmer = with_lmer)[[peer]]
  for (n in sizes) {
    results <- parallel::mclapply(rep(n, reps), one, mc.cores = 2)
    print(measures(do.call(rbind, results)))
  }
}
