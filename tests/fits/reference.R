# What real R gives for a model call, on each replicate's data frame.

suppressPackageStartupMessages({
  library(lme4)
  library(sandwich)
  library(splines)
  library(survival)
})

# lmer() stops when the criterion changes by 1e-8. This finds where its slope is zero instead,
# with lme4's own criterion, and has lme4 compute everything else there.
polished <- function(fit, data) {
  theta <- getME(fit, "theta")
  criterion <- update(fit, data = data, devFunOnly = TRUE)
  if (theta > 1e-3) {
    slope <- function(at, h = 1e-3 * theta) {
      sum(c(1, -8, 8, -1) * vapply(at + c(-2, -1, 1, 2) * h, criterion, 0))
    }
    theta <- uniroot(slope, theta * c(0.99, 1.01), extendInt = "upX", tol = 1e-14)$root
  } else {
    theta <- 0
  }
  control <- lmerControl(optimizer = NULL)
  suppressMessages(update(fit, data = data, start = list(theta = theta), control = control))
}

statistics <- function(fit) {
  switch(class(fit)[1],
    lm = list(
      nobs = nobs(fit), sigma = sigma(fit), r_squared = summary(fit)$r.squared,
      df_residual = fit$df.residual
    ),
    glm = list(
      nobs = nobs(fit), deviance = deviance(fit), dispersion = summary(fit)$dispersion,
      df_residual = fit$df.residual, iter = fit$iter, converged = fit$converged
    ),
    coxph = list(
      nobs = nobs(fit), n = fit$n, nevent = fit$nevent, loglik = fit$loglik[2],
      null_loglik = fit$loglik[1], score = fit$score, iter = fit$iter
    ),
    lmerMod = list(
      nobs = nobs(fit), sigma = sigma(fit), sd_intercept = sqrt(VarCorr(fit)[[1]][1]),
      loglik = c(logLik(fit)), ngroups = unname(ngrps(fit)), singular = isSingular(fit)
    )
  )
}

described <- function(fit, covariance) {
  estimate <- if (inherits(fit, "lmerMod")) fixef(fit, add.dropped = TRUE) else coef(fit)
  kept <- !is.na(estimate)
  if (is.null(covariance)) {
    table <- coef(summary(fit))
    table <- table[rownames(table) %in% names(estimate)[kept], , drop = FALSE]
    se <- table[, tail(grep("Error|se", colnames(table)), 1)]
    p <- if (ncol(table) == 3) 2 * pnorm(-abs(table[, 3])) else table[, ncol(table)]
  } else {
    se <- sqrt(diag(covariance))
    p <- 2 * pt(-abs(estimate[kept] / se), if (inherits(fit, "glm")) Inf else fit$df.residual)
  }
  spread <- function(values) replace(rep(NA_real_, length(kept)), kept, values)
  list(
    names = as.list(names(estimate)), statistics = statistics(fit),
    table = cbind(as.numeric(estimate), spread(se), spread(p))
  )
}

reference <- function(call, covariance, frames, polish) {
  lapply(frames, function(data) {
    said <- list()
    note <- function(kind, restart = NULL) {
      function(condition) {
        said[[kind]] <<- c(said[[kind]], conditionMessage(condition))
        if (!is.null(restart)) invokeRestart(restart)
      }
    }
    result <- list()
    tryCatch(
      withCallingHandlers(
        {
          fit <- eval(str2lang(call))
          if (polish) fit <- suppressWarnings(suppressMessages(polished(fit, data)))
          result <- described(fit, if (nzchar(covariance)) eval(str2lang(covariance)))
        },
        warning = note("warned", "muffleWarning"),
        message = note("message", "muffleMessage")
      ),
      error = note("failed")
    )
    c(result, list(said = lapply(said, paste, collapse = "; ")))
  })
}
