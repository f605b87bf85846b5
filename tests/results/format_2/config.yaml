studies:
  tiny: {python: tiny.py, reps: 20, grid: {delta: [0, 1]}, null_when: {delta: 0}, figures: []}
