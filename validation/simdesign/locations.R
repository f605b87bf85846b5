# Four estimators of a centre. A named vector, with bias(), RMSE() and RE(), and code after the run.
library(SimDesign)

Design <- createDesign(size = c(15, 60), errors = c("normal", "heavy"))

Generate <- function(condition, fixed_objects) {
  Attach(condition)
  5 + if (errors == "normal") rnorm(size) else rt(size, df = 5)
}

Analyse <- function(condition, dat, fixed_objects) {
  c(mean = mean(dat), trimmed = mean(dat, trim = 0.2), median = median(dat))
}

Summarise <- function(condition, results, fixed_objects) {
  error <- RMSE(results, parameter = 5)
  c(bias = bias(results, parameter = 5), RMSE = error, RE = RE(error))
}

res <- runSimulation(
  design = Design, replications = 1000,
  generate = Generate, analyse = Analyse, summarise = Summarise
)
print(res[order(res$RMSE.mean), ])
