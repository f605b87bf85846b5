# The bundled studies. Paths are relative to this file; docs/reference/config.md lists every key.

# Any whole number. Another seed gives an independent rerun of everything.
seed: 1

studies:
  james_stein:
    python: ../pysrc/studies/james_stein.py
    r: ../rsrc/james_stein.R
    # Monte Carlo errors fall as 1/sqrt(reps). This many give the risks to about 0.003.
    reps: 100000
    grid:
      # The dimension. At 2 nothing is shrunk; the theorem starts at 3.
      N: [2, 3, 5, 10, 50]
    # The original 100-replicate experiment. The box plot needs it: each entry is a panel.
    routines:
      - {function: run_experiment, args: {N: 2}}
      - {function: run_experiment, args: {N: 3}}
      - {function: run_experiment, args: {N: 5}}
      - {function: run_experiment, args: {N: 10}}
      - {function: run_experiment, args: {N: 50}}
    # Standard figures to draw beside the study's own. Remove the key to get all that suit.
    figures: [agreement]
    # The measures in the main table and in those figures.
    show: [mse]
    # The names that the report and the figures show. They may hold $formulas$.
    labels: {mle: Maximum likelihood, james_stein: James-Stein, positive_part: Positive part}

  poisson:
    python: ../pysrc/studies/poisson.py
    r: ../rsrc/poisson.R
    reps: 10000
    grid:
      # Keep both ends of the range where Bayes wins, about 0.25 to 4, inside the grid.
      theta: {from: 0.1, to: 10, by: 0.1}
      # The prior matters at a small n, and hardly at a large one.
      n: [5, 50]
    derived:
      n_mse: {measure: mse, times: n}
      n_mse_difference: {measure: mse_difference, times: n}
    # The original double loop, which the figures need for each n above. The cross-check calls a
    # routine dozens of times and records every draw, so it gets a small size.
    routines:
      - function: risk_curves
        args: {n: 5, B: 10000, points: 100}
        check_args: {B: 20, points: 4}
      - function: risk_curves
        args: {n: 50, B: 10000, points: 100}
        check_args: {B: 20, points: 4}
    # Replicates stored per scenario. The measures use all of them, and no figure needs any.
    keep: 1000
    figures: [agreement]
    labels:
      theta: θ
      mle: MLE
      bayes: Bayes
      n_mse: n × MSE
      n_mse_difference: n × MSE difference

  stopped_bernoulli:
    python: ../pysrc/studies/stopped_bernoulli.py
    r: ../rsrc/stopped_bernoulli.R
    # The rules read draws one by one, so a replicate costs far more here than in other studies.
    reps: 4000
    grid:
      # Dense at the low end, where the rules differ. The uncapped ones take time as 1/p.
      p: [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 0.99]
    params:
      # Draws of `fixed_n`.
      n: 10
      # Successes and failures at which to stop, each at least 2. The cost never passes r + m - 1.
      # `twinsim.estimators.cheapest_caps` finds the pair for a wanted error.
      r: 3
      m: 20
    figures: [agreement]
    labels:
      fixed_n: Fixed n
      geometric_naive: Naive geometric
      geometric_unbiased: Unbiased geometric
      negative_binomial: Negative binomial
      capped: Capped
      cost: Draws used

  event_probability:
    python: ../pysrc/studies/event_probability.py
    r: ../rsrc/event_probability.R
    reps: 10000
    grid:
      # Evenly spaced in log N. Small values show the undefined conditional estimates.
      N: [1, 3, 10, 30, 100, 300]
    params:
      # P(A1, A2, A3) at 000, 001, 010, 011, 100, 101, 110, 111. It must sum to 1.
      table: [0.05, 0.07, 0.20, 0.15, 0.12, 0.06, 0.10, 0.25]
    figures: [agreement]
    # The measures in tables and findings, with the leading one first.
    show: [mse, bias, variance]
    labels:
      sample_share: All N draws
      first_draw: First draw
      always_zero: Constant 0
      marginal: $P(A_2 = 0)$
      joint: $P(A_1 = 1,\ A_3 = 0)$
      conditional: $P(A_1 = 1 \mid A_2 = 0)$
