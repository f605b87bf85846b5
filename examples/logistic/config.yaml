# Needs statsmodels: pip install statsmodels
seed: 1

studies:
  logistic:
    python: logistic.py
    r: logistic.R
    reps: 500
    r_reps: 300
    grid:
      # Separation is common at 14, and all but absent at 80.
      n: [14, 30, 80]
    params: {intercept: -1, b_age: 0.8, b_drug: 1.5}
    methods:
      # Both fits are iterative, and stop at slightly different points.
      maximum_likelihood: {tolerance: 1e-4}
