# What real R gives after a fit, on each replicate's data frame.

suppressPackageStartupMessages({
  library(lme4)
  library(splines)
  library(survival)
})

# A Wald test of a weighted sum of coefficients. lmerTest has its own.
contrast_of <- function(fit, weights) {
  is_mixed <- inherits(fit, "merMod")
  estimates <- if (is_mixed) fixef(fit) else na.omit(coef(fit))
  if (!all(names(weights) %in% names(estimates))) return(NA_real_)
  l <- replace(0 * estimates, names(weights), weights)
  if (inherits(fit, "lmerMod")) {
    return(unlist(lmerTest::contest1D(fit, l)[c("Estimate", "Std. Error", "Pr(>|t|)", "df")]))
  }
  estimate <- sum(l * estimates)
  se <- sqrt(drop(l %*% as.matrix(vcov(fit))[names(l), names(l)] %*% l))
  has_t <- "t value" %in% colnames(coef(summary(fit)))
  df <- if (has_t) df.residual(fit)
  c(estimate, se, 2 * pt(-abs(estimate / se), if (has_t) df else Inf), df)
}

# The statistic and the p-value of anova()'s table.
test_of <- function(small, large) {
  table <- if (inherits(large, "merMod")) anova(large, small) else anova(small, large)
  c(table[2, intersect(c("F", "Chisq", "Deviance"), names(table))[1]], table[2, ncol(table)])
}

# Each question is R code about `fit`, `small` and `new`. An error in it gives NA.
# `mixed_script` has the controls for lme4.
after_reference <- function(calls, questions, frames, new_frames, mixed_script) {
  mixed <- new.env(parent = environment(test_of))
  sys.source(mixed_script, mixed)
  Map(function(data, new) {
    scope <- list2env(list(data = data, new = new), parent = mixed)
    warned <- FALSE
    for (name in names(calls)) {
      call <- str2lang(calls[[name]])
      model <- as.character(call[[1]])
      call$control <- mixed$strict[[model]]
      if (model == "lmer") call[[1]] <- quote(lmerTest::lmer)
      call$data <- quote(data)
      call$na.action <- quote(na.exclude)
      withCallingHandlers(
        try(scope[[name]] <- suppressMessages(eval(call, scope)), silent = TRUE),
        warning = function(condition) {
          warned <<- TRUE
          invokeRestart("muffleWarning")
        }
      )
    }
    answers <- lapply(questions, function(code) {
      asked <- function() suppressMessages(suppressWarnings(eval(str2lang(code), scope)))
      as.list(tryCatch(as.numeric(asked()), error = function(error) NA_real_))
    })
    list(answers = answers, warned = warned)
  }, frames, new_frames)
}

# The first example of boot's help page.
city_ratios <- function(resamples) {
  set.seed(1)
  ratio <- function(d, rows) sum(d$x[rows]) / sum(d$u[rows])
  list(city = boot::city, ratios = boot::boot(boot::city, ratio, resamples)$t[, 1])
}
