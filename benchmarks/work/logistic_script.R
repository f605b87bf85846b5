# The study of logistic_each.R as people write it, with its loop: Rscript logistic_script.R REPS

one <- function(n) {
  age <- rnorm(n)
  arm <- rep(0:1, n / 2)
  y <- rbinom(n, 1, plogis(-1 + 0.8 * age + arm))
  adjusted <- coef(summary(glm(y ~ age + arm, binomial)))["arm", ]
  crude <- coef(summary(glm(y ~ arm, binomial)))["arm", ]
  data.frame(model = c("adjusted", "crude"), b = c(adjusted[1], crude[1]))
}

for (n in c(80, 200, 500)) {
  results <- parallel::mclapply(rep(n, as.integer(commandArgs(TRUE)[1])), one, mc.cores = 2)
  print(rowMeans(sapply(results, `[[`, "b")))
}
