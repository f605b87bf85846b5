studies:
  prediction:
    python: prediction.py
    reps: 200
    grid:
      n: [100, 200, 400]
    params: {effect: 0.35, test_size: 1000}
    methods:
      ridge:
        vary: {penalty: [1, 2, 4, 8, 16, 32]}
    nominal: {slope: 1}
    better: {auc: higher, brier: lower}
    x: penalty
    labels:
      slope: Calibration slope
      auc: AUC
      brier: Brier score
      penalty: Penalty
      maximum_likelihood: Maximum likelihood
      ridge: Ridge
