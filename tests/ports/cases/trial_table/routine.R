trial <- function(n, arms) {
  arm <- factor(sample(rep(arms, length.out = n)), levels = arms)
  age <- round(rnorm(n, 60, 8))
  age[runif(n) < 0.1] <- NA
  band <- as.character(cut(age, c(0, 55, 65, Inf), labels = c("young", "middle", "old")))
  data.frame(arm, age, band, event = rbinom(n, 1, plogis(as.integer(arm) - 2)) == 1)
}
