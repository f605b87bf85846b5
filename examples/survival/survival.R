library(survival)

draw <- function(n, gap, log_hr, months) {
  age <- rnorm(n)
  treated <- rep(0:1, n / 2)
  event <- 10 * rexp(n) / exp(0.5 * age + log_hr * treated)
  seen <- gap * ceiling(event / gap)
  left <- pmin(rexp(n, 1 / 60), months)
  data.frame(age, treated, time = pmin(seen, left), status = seen <= left)
}

effect_of <- function(data, ties) {
  row <- coef(summary(coxph(Surv(time, status) ~ age + treated, data, ties = ties)))["treated", ]
  list(estimate = row[["coef"]], se = row[["se(coef)"]], p_value = row[["Pr(>|z|)"]])
}

efron <- function(data) effect_of(data, "efron")

breslow <- function(data) effect_of(data, "breslow")
