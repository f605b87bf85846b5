# R's side of fits_explore.py. An input is left out where this stops with an error.

source("../tests/fits/reference.R")

# The same data in another order, with each column in a unit that differs in its last bits, so that
# ties and collinearity stay. `nudge` is an offset, for the models on which units have no effect.
restated <- function(d, k) {
  d$nudge <- 1e-12 * sin(7 * k * seq_len(nrow(d)))
  d <- d[order(d$nudge), , drop = FALSE]
  measured <- c("y", "count", "cost", "x", "arm", "o", if (any(d$w %% 1 != 0, na.rm = TRUE)) "w")
  d[measured] <- Map(`*`, d[measured], 1 + (2 * k + seq_along(measured) * k^2) * 2^-52)
  d
}

# Estimates, standard errors and p-values, or NA for an error. Of a sandwich, the last two count.
# A hundredth of its error is added to each estimate, since 0 and 1e-16 have no digit in common.
numbers <- function(answer, robust) {
  table <- answer$table
  if (is.null(table) || (robust && !any(is.finite(table[, 2])))) return(NA_real_)
  table[, 1] <- table[, 1] + ifelse(is.finite(table[, 2]), table[, 2] / 100, 0)
  if (robust) table[, -1, drop = FALSE] else table
}

# Apart from the p-values, which follow from the rest.
agree <- function(a, b, tolerance) {
  close <- function() head(c(a == b | abs(a - b) <= tolerance * abs(a)), -NROW(a))
  identical(is.na(a), is.na(b)) && all(close(), na.rm = TRUE)
}

# A perfect fit has errors of 0, or none at all, and rounding decides whether a 0 is 1e-16.
has_zero <- function(table) {
  size <- abs(table[, 1])
  largest <- max(size, 0, na.rm = TRUE)
  any(ifelse(is.na(table[, 2]), size <= 1e-12 * largest, table[, 2] <= 1e-12 * size), na.rm = TRUE)
}

# From HC2 on, a sandwich divides by 1 - h. That is 0 if a coefficient rests on one row or cluster.
divides_by_zero <- function(rows, covariance) {
  groups <- if (grepl("site", covariance)) rows$site else seq_len(nrow(rows))
  rank <- function(kept) qr(cbind(1, rows$x, rows$arm)[kept, , drop = FALSE])$rank
  grepl("HC[2-5]", covariance) && any(vapply(groups, \(g) rank(groups != g), 0) < rank(TRUE))
}

settled <- function(d, calls, covariances, tolerance) {
  which <- d$model[1] %% length(calls) + 1
  call <- calls[which]
  covariance <- covariances[which]
  rows <- d[complete.cases(d[intersect(names(d), all.vars(str2lang(call)))]), ]
  # R itself crashes on a binomial model without rows.
  stopifnot(nrow(rows) > 0, !divides_by_zero(rows, covariance))
  if (grepl("coxph|logit|probit|cloglog|cauchit", call)) call <- sub("~", "~ offset(nudge) +", call)
  frames <- list(cbind(d, nudge = 0), restated(d, 1), restated(d, 2))
  answers <- reference(call, covariance, frames, startsWith(call, "lmer"))
  first <- answers[[1]]
  # lme4 says this where its own subtraction has lost all digits, as with weights of 1e30.
  stopifnot(!grepl("Downdated", first$said$failed), is.null(first$table) || !has_zero(first$table))
  # The sandwich of a perfect glm is made of the residuals that its last step happened to leave.
  stopifnot(!nzchar(covariance) || !isTRUE(first$statistics$deviance < 1e-12))
  found <- lapply(answers, numbers, nzchar(covariance))
  stopifnot(vapply(found[-1], agree, NA, found[[1]], tolerance / 10))
  c(found[[1]])
}
