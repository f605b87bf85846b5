studies:
  false_discoveries:
    python: false_discoveries.py
    reps: 2000
    grid:
      null_share: [0.2, 0.35, 0.5, 0.65, 0.8]
      rho: [0, 0.3, 0.6]
    params: {m: 100, signal: 2.5}
    # With a direction too, 0.05 is a limit: a rule that breaks it gets no credit for its power.
    nominal: {fdr: 0.05}
    better: {fdr: lower, power: higher}
    labels:
      fdr: FDR
      power: Power
      null_share: Share of true nulls
      rho: $\rho$
      benjamini_hochberg: Benjamini-Hochberg
      storey: Storey
      bonferroni: Bonferroni
      uncorrected: Uncorrected
