# The measures of `twinsim summarize`, in base R. Argument: the CSV file.
rows <- read.csv(commandArgs(TRUE)[1], colClasses = c(method = "factor"))
for (scenario in split(rows, rows$n)) {
  reference <- scenario$estimate[scenario$method == levels(rows$method)[1]]
  for (part in split(scenario, scenario$method)) {
    x <- part$estimate
    half <- qnorm(0.975) * part$se
    features <- list(
      x, (x - mean(x))^2, (x - 1)^2, part$se^2, abs(x - 1) <= half, abs(x - mean(x)) <= half,
      2 * half, abs(x) > half, (x - 1)^2 - (reference - 1)^2
    )
    cat(sapply(features, mean), sapply(features, sd) / sqrt(length(x)))
    cat(sqrt(mean(part$se^2)) / sd(x) - 1, var(reference) / var(x) - 1, "\n")
  }
}
