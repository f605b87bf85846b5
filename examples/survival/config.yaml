seed: 1

studies:
  survival:
    python: survival.py
    r: survival.R
    # The examples share one R environment, so both name the same packages.
    r_packages: [lme4, lmerTest, sandwich, survival]
    reps: 10000
    r_reps: 300
    grid:
      n: [60, 300]
      # Months between visits. The longer the gap, the more events are tied.
      gap: [0.1, 3, 6]
    params: {log_hr: -0.7, months: 24}
    show: [bias, coverage, mse]
    labels: {gap: Gap, efron: Efron, breslow: Breslow}
