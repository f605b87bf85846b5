studies:
  curve:
    python: curve.py
    reps: 500
    grid:
      n: [100, 400]
    params: {noise: 0.4}
    methods:
      local_constant:
        vary: {bandwidth: [0.04, 0.08]}
      local_linear:
        vary: {bandwidth: [0.04, 0.08]}
    x: target
    facet: [bandwidth]
    labels:
      local_constant: Local constant
      local_linear: Local linear
