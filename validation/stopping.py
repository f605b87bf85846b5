"""Bias and coverage of a measure when `target_mcse` decides where each study stops.

Each row is 2,000 studies, with a target that a known variance would reach at `needed` replicates.
Exits with 1 unless every bias is under a fifth of the reported error and every coverage over 93%.
"""

import math
import sys
from collections.abc import Callable

import numpy as np

import twinsim

STUDIES = 2000
Draw = Callable[[np.random.Generator, int], np.ndarray]
LOGNORMAL_SD = math.sqrt(math.e * (math.e - 1))
# The draw, the measure, its true value, and the standard deviation of one replicate's share in it.
CASES: dict[str, tuple[Draw, str, float, float]] = {
    "normal": (lambda rng, n: rng.normal(size=n), "mean", 0, 1),
    "exponential": (lambda rng, n: rng.exponential(size=n), "mean", 1, 1),
    "lognormal": (lambda rng, n: rng.lognormal(size=n), "mean", math.exp(0.5), LOGNORMAL_SD),
    "MSE of a normal": (lambda rng, n: rng.normal(size=n), "mse", 1, math.sqrt(2)),
    "size of 0.05": (lambda rng, n: rng.random(n), "rejection", 0.05, math.sqrt(0.0475)),
}


def stopped(case: str, needed: int) -> tuple[float, float, float]:
    """The median replicates, the bias in reported errors, and the coverage."""
    draw, measure, true, sd = CASES[case]
    output = "p_value" if measure == "rejection" else "estimate"
    study = twinsim.Study()
    study.estimand(lambda i: 0)  # `i` numbers the studies, and some function must ask for it.
    study.method(vectorized=True)(lambda rng, reps: {output: draw(rng, reps)})
    target = {measure: sd / math.sqrt(needed)}
    results = twinsim.run(study, {"i": range(STUDIES)}, 10**6, target_mcse=target, keep=0, cores=1)
    rows = results.summary[results.summary["measure"] == measure]
    errors = rows["value"] - true
    covered = errors.abs() <= 1.96 * rows["mcse"]
    return rows["reps"].median(), errors.mean() / rows["mcse"].mean(), covered.mean()


sound = True
print("| values | needed | median run | bias, in errors | coverage |\n" + "| --- " * 5 + "|")
for case in sys.argv[1:] or CASES:
    for needed in (500, 10_000):
        reps, bias, coverage = stopped(case, needed)
        print(f"| {case} | {needed:,} | {reps:,.0f} | {bias:.2f} | {coverage:.1%} |", flush=True)
        sound &= abs(bias) < 0.2 and coverage > 0.93
sys.exit(not sound)
