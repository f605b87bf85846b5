by_group <- function(y, g) {
  means <- tapply(y, g, mean, na.rm = TRUE)
  list(
    table = aggregate(y ~ g, FUN = max),
    best = list(name = names(which.max(means)), means = means),
    residual.sum = sum(y - means[g], na.rm = TRUE),
    ranks = rank(y, na.last = "keep"),
    note = NULL
  )
}
