# A list of analyses, of which AnalyseIf() keeps one to small samples.
library(SimDesign)

Design <- createDesign(N = c(8, 40), method = c("null", "shifted"))

Generate <- function(condition, fixed_objects) {
  rnorm(condition$N, (condition$method == "shifted") / 2)
}

Analyse.t <- function(condition, dat, fixed_objects) c(p.value = t.test(dat)$p.value)

Analyse.sign <- function(condition, dat, fixed_objects) {
  AnalyseIf(N < 20, condition)
  min(1, 2 * pbinom(min(sum(dat > 0), sum(dat < 0)), length(dat), 0.5))
}

Summarise <- function(condition, results, fixed_objects) EDR(results, alpha = 0.1)

res <- runSimulation(
  Design,
  replications = 1000, generate = Generate,
  analyse = list(t = Analyse.t, exact = Analyse.sign), summarise = Summarise
)
