studies:
  tiny:
    python: tiny.py
    grid:
      n: [5]
      version: ["1.10", "NA", "-x"]
      cap: [1, 2.5]
      size: [3, all]
      paired: [true]
    exclude: [{cap: 1, size: 3}, {cap: 2.5, size: all}]
    params: {shift: 0.5}
    methods: {trimmed: {vary: {cut: [1]}}}
    reps: 8
    keep: 4
    figures: []
