# The studies of fits_*.py in R, on two cores: Rscript fits_peers.R PEER REPS N...

peer <- commandArgs(TRUE)[1]
reps <- as.integer(commandArgs(TRUE)[2])
sizes <- as.integer(commandArgs(TRUE)[-(1:2)])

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

# lme4 has its default control, and is spared the degrees of freedom that twinsim computes.
fixed_effect <- function(fit, name) {
  c(fixef(fit)[[name]], sqrt(vcov(fit, correlation = FALSE)[name, name]))
}

with_lmer <- function(n) {
  age <- rnorm(n)
  cluster <- rep(seq_len(n / 10), each = 10)
  arm <- cluster %% 2
  y <- 0.8 * age + arm + rnorm(n / 10, sd = 0.4)[cluster] + rnorm(n)
  fixed_effect(suppressMessages(lmer(y ~ age + arm + (1 | cluster))), "arm")
}

with_slopes <- function(n) {
  id <- rep(seq_len(n / 6), each = 6)
  t <- rep(0:5, n / 6)
  arm <- id %% 2
  y <- rnorm(n / 6)[id] + (rnorm(n / 6, sd = 0.3)[id] + arm) * t + rnorm(n)
  fixed_effect(suppressMessages(lmer(y ~ t * arm + (t | id))), "t:arm")
}

with_glmer <- function(n) {
  age <- rnorm(n)
  cluster <- rep(seq_len(n / 10), each = 10)
  arm <- cluster %% 2
  y <- rbinom(n, 1, plogis(-1 + 0.8 * age + arm + rnorm(n / 10, sd = 0.8)[cluster]))
  fixed_effect(suppressMessages(glmer(y ~ age + arm + (1 | cluster), family = binomial)), "arm")
}

with_crossed <- function(n) {
  subject <- rep(seq_len(n / 20), each = 20)
  item <- rep(1:20, n / 20)
  x <- (subject + item) %% 2 - 0.5
  effect <- function() rnorm(n / 20, sd = 0.5)[subject] + rnorm(20, sd = 0.4)[item]
  y <- effect() + (1 + effect()) * x + rnorm(n)
  fixed_effect(suppressMessages(lmer(y ~ x + (x | subject) + (x | item))), "x")
}

with_boot <- function(n) {
  effect <- function(data, rows) coef(glm(y ~ age + arm, binomial, data[rows, ]))[["arm"]]
  found <- boot::boot(as.data.frame(logistic_data(n)), effect, 500)
  c(found$t0, sd(found$t))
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
  if (peer %in% c("lmer", "slopes", "glmer", "crossed")) library(lme4)
  one <- list(
    glm.fit = with_glm_fit, coxph = with_coxph, lmer = with_lmer, slopes = with_slopes,
    glmer = with_glmer, crossed = with_crossed, boot = with_boot
  )[[peer]]
  for (n in sizes) {
    results <- parallel::mclapply(rep(n, reps), one, mc.cores = 2)
    print(measures(do.call(rbind, results)))
  }
}
