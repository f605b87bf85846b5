block_means <- function(x, size) colMeans(matrix(x, nrow = size))
