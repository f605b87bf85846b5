"""How often each measure's 95% interval covers its true value, with 1,000 replicates a study.

The true values come from 40 million replicates, or 10 million for a measure with a bootstrap error.
Exits with 1 unless every measure covers 93-97% of the time for normal estimates, and at least 90%
for skewed ones.
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.stats import median_abs_deviation

from twinsim.measures import (
    ROBUST,
    Columns,
    Measure,
    Tally,
    bootstrapped,
    interval,
    measures,
    merge,
    resamples,
    robust,
    tally,
)

STUDIES, REPS, ALPHA = 10_000, 1000, 0.05
BOOTSTRAPPED_STUDIES = 2000
rng = np.random.default_rng(1)
Draw = Callable[[int], tuple[Columns, Columns]]


def normal(reps: int) -> tuple[Columns, Columns]:
    """A slightly biased mean of 8 normals, against the mean of 4 of them."""
    x, truth = rng.normal(1.1, 1, (reps, 8)), np.array(1.0)
    method = {"estimate": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / 8**0.5, "truth": truth}
    return method, {"estimate": x[:, :4].mean(axis=1), "truth": truth}


def skewed(reps: int) -> tuple[Columns, Columns]:
    """A rate as 1/mean of 8 exponentials, against log(2)/median of 30 others."""
    rate, truth = 1 / rng.exponential(size=(reps, 8)).mean(axis=1), np.array(1.0)
    other = np.log(2) / np.median(rng.exponential(size=(reps, 30)), axis=1)
    return {"estimate": rate, "se": rate / 8**0.5, "truth": truth}, {
        "estimate": other,
        "truth": truth,
    }


def tallied(method: Columns, reference: Columns) -> Tally:
    return tally(method, ALPHA, reference)


def coverages(draw: Draw) -> dict[str, float]:
    whole = reduce(merge, (tallied(*draw(10**6)) for _ in range(40)))
    truths = measures(whole, ALPHA, draw(4 * 10**6)[0])
    covered = Counter[str]()
    for _ in range(STUDIES):
        method, reference = draw(REPS)
        for name, found in measures(tallied(method, reference), ALPHA, method).items():
            covered[name] += abs(found.value - truths[name].value) <= 1.96 * found.mcse
    return {name: count / STUDIES for name, count in covered.items()}


def mean_absolute_error(errors: np.ndarray) -> np.ndarray:
    return np.abs(errors).mean(axis=-1)


def by_bootstrap(method: Columns) -> dict[str, Measure | None]:
    """The built-in robust measures, and a smooth one such as a user might write."""
    errors = method["estimate"] - method["truth"]
    again = np.concatenate([mean_absolute_error(errors[rows]) for rows in resamples(REPS, rng)])
    own = bootstrapped(float(mean_absolute_error(errors)), again, REPS)
    built_in = {name: robust(name, method, ALPHA, rng) for name in ROBUST}
    return built_in | {"mean_absolute_error": own}


def bootstrap_coverages(draw: Draw) -> dict[str, float]:
    parts = [draw(10**6)[0] for _ in range(10)]
    errors = np.concatenate([part["estimate"] - part["truth"] for part in parts])
    widths = np.concatenate([np.ptp(interval(part, ALPHA), axis=0) for part in parts])
    truths = {
        "median_bias": np.median(errors),
        "median_absolute_error": np.median(np.abs(errors)),
        "robust_sd": median_abs_deviation(errors, scale="normal"),
        "median_width": np.median(widths),
        "mean_absolute_error": mean_absolute_error(errors),
    }
    covered = Counter[str]()
    for _ in range(BOOTSTRAPPED_STUDIES):
        for name, found in by_bootstrap(draw(REPS)[0]).items():
            covered[name] += bool(found and abs(found.value - truths[name]) <= 1.96 * found.mcse)
    return {name: count / BOOTSTRAPPED_STUDIES for name, count in covered.items()}


on_normal, on_skewed = coverages(normal), coverages(skewed)
on_normal |= bootstrap_coverages(normal)
on_skewed |= bootstrap_coverages(skewed)
print("| measure | normal estimates | skewed estimates |\n| --- | --- | --- |")
for name in on_normal:
    print(f"| `{name}` | {on_normal[name]:.1%} | {on_skewed[name]:.1%} |")
sys.exit(not all(0.93 <= on_normal[name] <= 0.97 and on_skewed[name] >= 0.9 for name in on_normal))
