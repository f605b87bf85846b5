# The study of logistic_each.R on two cores: Rscript logistic_mclapply.R STUDY REPS

study <- new.env()
sys.source(commandArgs(TRUE)[1], study)
one <- function(n) {
  data <- study$draw(n)
  unlist(c(study$adjusted(data), study$crude(data)))
}
for (n in c(80, 200, 500)) {
  results <- parallel::mclapply(rep(n, as.integer(commandArgs(TRUE)[2])), one, mc.cores = 2)
  print(colMeans(do.call(rbind, results)))
}
