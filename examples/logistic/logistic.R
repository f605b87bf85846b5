draw <- function(n, intercept, b_age, b_drug) {
  age <- rnorm(n)
  arm <- rep(c("control", "drug"), n / 2)
  chance <- plogis(intercept + b_age * age + b_drug * (arm == "drug"))
  data.frame(age, arm, recovered = rbinom(n, 1, chance))
}

maximum_likelihood <- function(data) {
  table <- coef(summary(glm(recovered ~ age + arm, binomial, data)))
  if (max(table[, "Std. Error"]) > 100) {
    return(NULL)
  }
  lapply(c(age = "age", drug = "armdrug"), function(term) {
    list(estimate = table[term, 1], se = table[term, 2], p_value = table[term, 4])
  })
}
