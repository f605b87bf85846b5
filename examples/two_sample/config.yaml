seed: 1

studies:
  two_sample:
    python: two_sample.py
    r: two_sample.R
    # The Monte Carlo error of a size near 0.05 is then 0.005.
    reps: 2000
    r_reps: 200
    grid:
      n1: [10, 30]
      n2: [10, 30]
      sd2: [1, 3]
      # At 0 the rejection rate is the size of a test; elsewhere it is its power.
      shift: {from: 0, to: 2, by: 1}
    null_when: {shift: 0}
    exclude:
      # With equal spreads, this mirrors n1 = 10, n2 = 30.
      - {n1: 30, n2: 10, sd2: 1}
      - {n1: 30, n2: 30}
    methods:
      yuen:
        vary: {trim: [0.1, 0.2, 0.3]}
      # Only in R. It is a test of location only when the spreads are equal.
      wilcoxon:
        only: {sd2: 1}
    x: shift
    labels:
      n1: $n_1$
      n2: $n_2$
      sd2: $\sigma_2$
      student: Student
      welch: Welch
      yuen: Yuen
      wilcoxon: Wilcoxon
