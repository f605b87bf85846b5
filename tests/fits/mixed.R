# What lmerTest's lmer() and lme4's glmer() give on each replicate's data frame.

# The close searches that R uses as the twin of a method with no code.
twin <- new.env()
sys.source("../../rsrc/bridge/fits.R", twin)
unbounded <- twin$unbounded_search

# The controls that docs/fits.md recommends. With the defaults, lme4 stops short of its optimum.
strict <- list(
  lmer = quote(lme4::lmerControl(unbounded)),
  glmer = quote(lme4::glmerControl(list(unbounded, unbounded), tolPwrss = 1e-13))
)

# With a link that is not canonical, lme4 nears the modes slowly, and its criterion is still about
# 1e-6 off. This evaluates it once more at the same parameters, as exactly as rounding allows.
exact_loglik <- function(fit, call, data) {
  if (!family(fit)$link %in% c("probit", "cloglog")) return(c(logLik(fit)))
  call$devFunOnly <- TRUE
  criterion <- eval(call)
  parameters <- unlist(lme4::getME(fit, c("theta", "beta")))
  for (tolerance in c(1e-15, 1e-14)) {
    environment(criterion)$tolPwrss <- tolerance
    value <- try(criterion(parameters), silent = TRUE)
    if (is.numeric(value)) return(-value / 2)
  }
  c(logLik(fit))
}

# The twin's glmer also takes the curvature again where lme4's own is spoilt by a jump.
fitted_mixed <- function(call, data) {
  if (!identical(call$control, strict$glmer)) return(eval(call))
  twin$close_glmer(function(control) eval(replace(call, "control", list(quote(control)))))
}

described_mixed <- function(call, data) {
  fit <- fitted_mixed(call, data)
  table <- coef(summary(fit))
  variances <- as.data.frame(lme4::VarCorr(fit))
  variances <- variances[is.na(variances$var2) & variances$grp != "Residual", ]
  list(
    names = as.list(rownames(table)), estimate = as.list(unname(table[, "Estimate"])),
    se = as.list(unname(table[, "Std. Error"])), p_value = as.list(unname(table[, ncol(table)])),
    df = if ("df" %in% colnames(table)) as.list(unname(table[, "df"])),
    groups = as.list(sub("[.][0-9]+$", "", variances$grp)), effects = as.list(variances$var1),
    sd = as.list(variances$sdcor), loglik = exact_loglik(fit, call, data),
    singular = lme4::isSingular(fit)
  )
}

mixed_reference <- function(text, frames, is_strict = TRUE) {
  call <- str2lang(text)
  model <- as.character(call[[1]])
  if (is_strict) call$control <- strict[[model]]
  call[[1]] <- if (model == "lmer") quote(lmerTest::lmer) else quote(lme4::glmer)
  call$data <- quote(data)
  lapply(frames, function(data) {
    warned <- FALSE
    note <- function(condition) {
      warned <<- TRUE
      invokeRestart("muffleWarning")
    }
    found <- tryCatch(
      withCallingHandlers(suppressMessages(described_mixed(call, data)), warning = note),
      error = function(error) list(failed = conditionMessage(error))
    )
    c(found, warned = warned)
  })
}

help_data <- function(name) getExportedValue("lme4", name)
