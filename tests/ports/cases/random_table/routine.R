table_counts <- function(rows, columns, reps) {
  vapply(r2dtable(reps, rows, columns), function(tab) tab[1, 1], 0)
}
