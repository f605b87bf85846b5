# R's own numbers, for twinsim.RGenerator. Each generator keeps its state on the Python side, so
# that any number of them can share this R.

seeded_state <- function(seed, sample_kind) {
  suppressWarnings(set.seed(seed, "Mersenne-Twister", "Inversion", sample_kind))
  writeBin(globalenv()$.Random.seed, raw())
}

draw_from <- function(state, sampler, arguments, parameters) {
  assign(".Random.seed", readBin(state, "integer", length(state) / 4), globalenv())
  values <- do.call(sampler, c(arguments, parameters), envir = bridge)
  list(values, writeBin(globalenv()$.Random.seed, raw()))
}

# rexp() works with 1 / rate, which need not give the scale back to its last bit.
scaled_rexp <- function(n, scale) scale * rexp(n)

trials_rgeom <- function(n, prob) rgeom(n, prob) + 1

each_index <- function(n, among) {
  if (length(among) == 1) sample.int(among, n, TRUE) else vapply(among, sample.int, 0, size = 1)
}

# MASS fills its normals by columns and scales the eigenvectors; mvtnorm fills by rows and takes the
# symmetric root.
normal_rows <- function(n, sigma, as_mass) {
  parts <- eigen(sigma, symmetric = TRUE)
  root <- parts$vectors * rep(sqrt(pmax(parts$values, 0)), each = nrow(sigma))
  if (!as_mass) root <- tcrossprod(root, parts$vectors)
  tcrossprod(matrix(rnorm(n * nrow(sigma)), n, nrow(sigma), byrow = !as_mass), root)
}
