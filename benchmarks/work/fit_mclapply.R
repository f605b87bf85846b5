# Calls of models in a plain loop on two cores: Rscript fit_mclapply.R FILE DRAW REPS CALL...

given <- commandArgs(TRUE)
source(given[1])
draw <- get(given[2])
with_data <- function(text) as.call(c(as.list(str2lang(text)), data = quote(data)))
models <- lapply(given[-(1:3)], with_data)
if (any(grepl("lmer", given[-(1:3)]))) library(lme4)

one <- function(i) {
  data <- draw()
  sapply(models, function(model) tail(coef(summary(suppressMessages(eval(model)))), 1)[1:2])
}
results <- parallel::mclapply(seq_len(as.integer(given[3])), one, mc.cores = 2)
print(colMeans(do.call(rbind, lapply(results, c))))
