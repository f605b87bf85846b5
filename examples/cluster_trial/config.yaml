seed: 1

studies:
  cluster_trial:
    python: cluster_trial.py
    r: cluster_trial.R
    # The examples share one R environment, so both name the same packages.
    r_packages: [lme4, lmerTest, sandwich, survival]
    reps: 10000
    r_reps: 200
    grid:
      clusters: [6, 12]
      icc: [0.02, 0.2]
      effect: [0, 0.5]
    params: {smallest: 4, largest: 20}
    show: [rejection, coverage, empirical_se, model_se]
    labels:
      icc: ICC
      least_squares: Least squares
      cluster_robust: Cluster-robust
      mixed_model: Mixed model
    methods:
      least_squares: {}
      cluster_robust: {}
      # lme4's search stops a little short of the optimum, which twinsim.fits finds.
      mixed_model: {tolerance: 1e-4}
