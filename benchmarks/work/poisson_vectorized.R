# The Poisson study as a vectorized R script. Argument: the number of replicates.
reps <- as.numeric(commandArgs(TRUE)[1])
set.seed(1)
for (n in c(5, 50)) {
  for (theta in 1:100 / 10) {
    total <- colSums(matrix(rpois(reps * n, theta), n))
    for (estimate in list(total / n, (total + 1) / (n + 1))) {
      loss <- n * (estimate - theta)^2
      cat(n, theta, mean(loss), sd(loss) / sqrt(reps), "\n")
    }
  }
}
