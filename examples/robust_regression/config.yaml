seed: 1

studies:
  robust_regression:
    r: robust_regression.R
    r_packages: [MASS]
    reps: 1000
    grid:
      n: [20, 100]
      errors: [normal, t3, contaminated]
    params: {slope: 2}
    # With no Python file, this names the methods. Paired measures compare with the first.
    methods: [least_squares, huber, bisquare]
    # What figures, tables and findings show, and under which names.
    show: [mse, coverage, empirical_se, model_se]
    labels:
      robust_regression: Robust regression
      t3: t with 3 df
      least_squares: Least squares
      huber: Huber
      bisquare: Bisquare
