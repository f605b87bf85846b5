"""A vector's mean squared error, split into squared bias and variance."""

import math

import numpy as np

from twinsim.measures.from_moments import mean_of
from twinsim.measures.measure import OVER_COMPONENTS, TOO_FEW_FOR_VALUE, Measure, noted

LONGEST_KEPT_VECTOR = 128  # The components of a longer one are kept only if the config asks.


@np.errstate(all="ignore")
def split_error(errors: np.ndarray) -> dict[str, Measure]:
    """Return `squared_bias` and `variance`, which add up to the MSE of the same replicates.

    `errors` has estimate - truth, with a row for each replicate and a column for each component.
    The square of a simulated bias is too large by the variance over n, so that is taken off. The
    result is unbiased, and can be slightly negative.
    """
    n, components = errors.shape
    if n < 2:
        too_few = Measure(math.nan, math.nan, n, note=TOO_FEW_FOR_VALUE)
        return dict.fromkeys(("squared_bias", "variance"), noted(too_few, OVER_COMPONENTS))
    bias = errors.mean(axis=0)
    deviations = errors - bias

    def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # This avoids BLAS, whose last bits depend on its number of threads.
        return np.einsum("...j,...j", first, second) / components

    # Both measures are U-statistics, whose variance has a first-order and a second-order term. The
    # second is the same for both, and is all that is left for the squared bias if there is none.
    second_order = 2 * np.square(products(deviations[1:], deviations[:-1])).mean() / (n * (n - 1))
    squares = products(deviations, deviations)
    variance = mean_of(squares).scaled(n / (n - 1))
    variance = variance._replace(mcse=math.sqrt(np.square(variance.mcse) + second_order))

    # The simulated bias stands in for the true one here, which adds twice the second-order term.
    first_order = 4 * products(deviations, bias).var(ddof=1) / n - 2 * second_order
    mcse = math.sqrt(max(first_order, 0) + second_order)
    # If the simulated bias happens to be near 0, so is the error. A test against theory must allow
    # for that, and does so through the step, which therefore includes a replicate's own square.
    effects = 2 * np.abs(products(deviations, bias)) + squares
    value = float(products(bias, bias) - variance.value / n)
    squared_bias = Measure(value, mcse, n, step=float(effects.max()) / n)
    if not math.isfinite(variance.mcse + mcse):
        squared_bias = squared_bias._replace(mcse=math.nan, note=variance.note)
    return {
        "squared_bias": noted(squared_bias, OVER_COMPONENTS),
        "variance": noted(variance, OVER_COMPONENTS),
    }
