seed: 1

studies:
  # The number of patients in each arm that gives 80% power.
  size:
    r: trial.R
    reps: 4000
    grid: {effect: 0.3, sd_slope: 0.3}
    truth: effect
    solve: {for: per_arm, between: [10, 200], rejection: 0.8}
    methods:
      mixed: {fit: "lmer(y ~ t * arm + (t | id))", term: "t:arm"}

  # At the size that was found, lmerTest itself confirms the power, on replicates of its own.
  confirm:
    r: trial.R
    reps: 10000
    r_reps: 1000
    grid: {per_arm: 47, effect: 0.3, sd_slope: 0.3}
    truth: effect
    show: [rejection, coverage, bias]
    methods:
      mixed: {fit: "lmer(y ~ t * arm + (t | id))", term: "t:arm"}
