# Four studies as statisticians write them. validation/real.py compares each with a plain script.
studies:
  overdispersion:
    python: overdispersion.py
    reps: 1500
    grid: {n: [40, 160], effect: [0, 0.4]}
    params: {dispersion: 0.6}
  lasso:
    python: lasso.py
    reps: 300
    grid: {n: [60, 150], rho: [0, 0.6]}
  clusters:
    r: clusters.R
    r_packages: [lme4]
    reps: 1600
    methods: [mixed, cluster_means]
    grid: {k: [6, 16], icc: [0.01, 0.1]}
  imputation:
    r: imputation.R
    r_packages: [mice]
    reps: 800
    methods: [complete_cases, imputed]
    grid: {missing: [0.2, 0.5]}
