draw <- rnorm

clusters <- function(k, size) {
  sizes <- rpois(k, size)
  effects <- draw(k, sd = 2)
  mapply(function(n, effect) draw(n, effect), sizes, effects, SIMPLIFY = FALSE)
}
