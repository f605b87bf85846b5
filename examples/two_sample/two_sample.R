draw <- function(n1, n2, sd2, shift) list(x = rnorm(n1), y = rnorm(n2, shift, sd2))

student <- function(data) list(p_value = t.test(data$x, data$y, var.equal = TRUE)$p.value)

welch <- function(data) list(p_value = t.test(data$x, data$y)$p.value)

yuen <- function(data, trim) {
  groups <- sapply(data, function(values) {
    n <- length(values)
    cut <- floor(trim * n)
    ends <- sort(values)[c(cut + 1, n - cut)]
    winsorized <- pmin(pmax(values, ends[1]), ends[2])
    kept <- n - 2 * cut
    se2 <- var(winsorized) * (n - 1) / (kept * (kept - 1))
    c(mean = mean(values, trim = trim), se2 = se2, df = kept - 1)
  })
  se2 <- groups["se2", ]
  df <- sum(se2)^2 / sum(se2^2 / groups["df", ])
  list(p_value = 2 * pt(-abs(diff(groups["mean", ])) / sqrt(sum(se2)), df))
}

wilcoxon <- function(data) list(p_value = wilcox.test(data$x, data$y)$p.value)
