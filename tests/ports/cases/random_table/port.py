def table_counts(rng, rows, columns, reps):
    return rng.hypergeometric(int(rows[0]), int(rows[1]), int(columns[0]), reps)
