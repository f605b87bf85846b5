seed: 1

studies:
  logistic:
    python: logistic.py
    r: logistic.R
    reps: 10000
    r_reps: 500
    grid:
      # Separation is common at 14, and all but absent at 80.
      n: [14, 30, 80]
    params: {intercept: -1, b_age: 0.8, b_drug: 1.5}
    show: [bias, coverage, mse]
    labels: {maximum_likelihood: Maximum likelihood, age: Age, drug: Drug}
