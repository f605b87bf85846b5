# Methods that are one call of a model, as the config's `fit` gives it.

# Defines a global function that makes the call, and returns its name. `fit` has that `name`, the
# `call` as text, the name of any close `search` to use, the scenario's `values` that it uses, the
# `homes` of functions that it may use without their package, and what fit_results() takes.
define_fit <- function(fit) {
  model <- tryCatch(str2lang(fit$call), error = function(error) {
    stop("`fit` is no R call: ", conditionMessage(error), call. = FALSE)
  })
  model <- as.call(c(as.list(model), data = quote(data)))
  if (identical(model[[1]], quote(lme4::lmer))) model[[1]] <- quote(lmerTest::lmer)
  if (!is.null(fit$search)) {
    model$control <- quote(.control)
    model <- bquote(.search(function(.control) .(model)))
  }
  homes <- fit$homes[setdiff(names(fit$homes), own_functions(names(fit$homes)))]
  import <- function(name, home) call("<-", as.name(name), call("::", as.name(home), as.name(name)))
  result <- call(".fit_results", model, unlist(fit$terms), fit$must_have_terms)
  body <- as.call(c(as.name("{"), unname(Map(import, names(homes), homes)), result))
  arguments <- c(alist(data = ), sapply(unlist(fit$values), function(name) substitute()))
  code <- call("<-", as.name(fit$name), call("function", as.pairlist(arguments), body))
  note_statements(list(code), "the config")
  search <- if (identical(fit$search, "glmer")) close_glmer else close_lmer
  home <- list2env(list(.fit_results = fit_results, .search = search), parent = globalenv())
  assign(fit$name, eval(code[[3]], home), envir = globalenv())
  fit$name
}

# These two come closer to the optimum than lme4's defaults. `fit_with` takes a control.
close_lmer <- function(fit_with) fit_with(lme4::lmerControl(unbounded_search))

# glmer's criterion has tiny jumps, where its inner loop takes one step more. A search that ends on
# one shows a gradient, and lme4's short steps then give standard errors that can be far off. In
# that case the curvature of the same criterion is taken again, over longer steps.
close_glmer <- function(fit_with) {
  criterion <- NULL
  search <- function(fn, par, lower, upper, control) {
    criterion <<- fn
    unbounded_search(fn, par, lower, upper, control)
  }
  fit <- fit_with(lme4::glmerControl(list(search, search), tolPwrss = 1e-13))
  found <- fit@optinfo$derivs
  if (!is.null(found) && isTRUE(max(abs(found$gradient)) > 1e-6)) {
    optimum <- c(fit@theta, fit@beta)
    steps <- pmin(0.15 / sqrt(abs(diag(found$Hessian))), 0.03 * pmax(abs(optimum), 1))
    curvature <- function(by) stats::optimHess(optimum, criterion, control = list(ndeps = by))
    fit@optinfo$derivs$Hessian <- (4 * curvature(steps) - curvature(2 * steps)) / 3
    criterion(optimum) # The fit shares the criterion's state.
  }
  fit
}

# An optimizer for lme4, whose own can come to a false stop at their bound of 0. This one has no
# bounds, and then turns each column that starts below 0, which changes no variance.
unbounded_search <- function(fn, par, lower, upper, control) {
  found <- minqa::bobyqa(par, fn, control = list(rhobeg = 0.1, rhoend = 1e-9, maxfun = 1e5))
  starts <- which(lower == 0)
  signs <- rep(ifelse(found$par[starts] < 0, -1, 1), c(diff(starts), 1))
  found$par[seq_along(signs)] <- found$par[seq_along(signs)] * signs
  list(par = found$par, fval = found$fval, conv = found$ierr, message = found$msg)
}

own_functions <- function(names) {
  Filter(function(name) exists(name, globalenv(), mode = "function", inherits = FALSE), names)
}

# Says why this file's R would read a model's call otherwise than a fresh R does, or returns "".
why_unusual <- function(path, called) {
  script(path)
  own <- own_functions(unlist(called))
  if (length(own)) {
    sprintf("the R file defines `%s`", own[1])
  } else if (!identical(unname(getOption("contrasts")), c("contr.treatment", "contr.poly"))) {
    "the R file sets options(contrasts)"
  } else if (!identical(getOption("na.action"), "na.omit")) {
    "the R file sets options(na.action)"
  } else {
    ""
  }
}

# The estimates of these `terms`, or of all, as twinsim.engine.functions.returns reads them.
fit_results <- function(fit, terms, must_have_terms) {
  table <- coefficient_table(fit)
  if (is.null(terms)) terms <- rownames(table)
  lacking <- setdiff(terms, c(rownames(table), names(stats::coef(fit))))
  if (length(lacking)) {
    say <- if (must_have_terms) stop else warning
    only <- toString(rownames(table))
    say("There is no coefficient `", lacking[1], "`, only: ", only, ".", call. = FALSE)
  }
  rows <- match(terms, rownames(table))
  list("<terms>" = structure(lapply(rows, function(row) as.list(table[row, ])), names = terms))
}

# A matrix with a row for each coefficient. Its columns are outputs, if possible from summary().
coefficient_table <- function(fit) {
  described <- summary(fit)
  places <- lapply(c("coefficients", "tTable", "p.table", "table"), function(name) {
    if (is.list(described)) described[[name]]
  })
  if (inherits(fit, "glmmTMB")) places <- places[[1]]["cond"]
  table <- Find(function(each) length(dim(each)) == 2, places)
  column <- function(...) {
    found <- unlist(lapply(c(...), grep, colnames(table)))
    if (length(found)) table[, found[1]]
  }
  outputs <- list(
    estimate = column("^Estimate$", "^coef$", "^Value$"),
    se = column("^robust se$", "^Std[.] ?[Ee]rr", "^se[(]coef[)]$"),
    p_value = column("^Pr[(]", "^p-value$", "^p$"),
    df = column("^df$", "^DF$")
  )
  if (is.null(outputs$estimate) || is.null(outputs$se)) {
    return(cbind(estimate = stats::coef(fit), se = sqrt(diag(as.matrix(stats::vcov(fit))))))
  }
  if (is.null(outputs$df) && "Pr(>|t|)" %in% colnames(table)) {
    outputs$df <- rep(stats::df.residual(fit), nrow(table))
  }
  found <- do.call(cbind, outputs)
  rownames(found) <- rownames(table)
  found
}
