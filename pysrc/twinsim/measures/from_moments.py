"""The standard measures, each as a function of a tally's means.

Their standard errors come from the delta method. `twinsim.measures.tallies` lists the groups of
moments in a tally, and the features of each.
"""

import math

import numpy as np

from twinsim.measures import origins
from twinsim.measures.measure import (
    MIXES_NULLS,
    TOO_FEW_FOR_ERROR,
    TOO_FEW_FOR_VALUE,
    TOO_LARGE,
    Measure,
    noted,
    noted_if_fewer,
    proportion,
)
from twinsim.measures.moments import Moments
from twinsim.measures.scoring import NULL_SUFFIXES, RATES_BY_NULL, Columns, covers, interval
from twinsim.measures.tallies import OWN, Tally, defined
from twinsim.notes import ONE_DOMINATES

MEASURES = (
    "mean",
    "bias",
    "relative_bias",
    "variance",
    "empirical_se",
    "mse",
    "rmse",
    "model_se",
    "model_se_error",
    "coverage",
    "bias_eliminated_coverage",
    "width",
    "rejection",
    *RATES_BY_NULL,
    "mse_difference",
    "precision_gain",
    "undefined",
)
PAIRED = ("mse_difference", "precision_gain")  # These compare a method with the reference.
_OF_SPREAD = ("variance", "empirical_se", "model_se_error", "precision_gain")
# A replicate with more than this share of a measure's Monte Carlo variance gets a note.
_DOMINANT_SHARE = 0.5
_FEWEST_FOR_DOMINANCE = 30  # Among fewer, the largest replicate often has that share by chance.


@np.errstate(all="ignore")
def measures(
    tally: Tally, alpha: float, kept: Columns | None = None, null: float = 0, results: int = 0
) -> dict[str, Measure]:
    """Compute every measure that a method's outputs allow.

    Args:
        tally: The method's replicates, as `tally` and `merge` summarize them.
        alpha: The level that the tally was made with.
        kept: The outputs themselves, which only `bias_eliminated_coverage` needs.
        null: The tested value that the tally was made with. It is named in notes.
        results: How many replicates gave a result, if the tally has only some of them.

    Returns:
        The measures by name: those of `MEASURES` in its order, and then the mean of each of the
        method's own numbers.

    Examples:
        >>> import numpy as np
        >>> from twinsim.measures import measures, tally
        >>> outputs = {"estimate": np.array([1.0, 2.0, 3.0, 6.0]), "truth": np.array(2.0)}
        >>> bias = measures(tally(outputs, 0.05), 0.05)["bias"]
        >>> bias.value, round(bias.mcse, 2), bias.n
        (1.0, 1.08, 4)
    """
    found = _of_estimates(tally) | _of_intervals(tally) | _of_pairs(tally)
    found |= _of_tests(tally, null)
    for name, group in tally.items():
        if name.startswith(OWN):
            found[name.removeprefix(OWN)] = _mean(group)
    if kept and (coverage := _bias_eliminated_coverage(tally, found, kept, alpha)):
        found["bias_eliminated_coverage"] = coverage

    if "error" in tally and tally["truth"].low[0] < tally["truth"].high[0]:
        for name in found.keys() & _OF_SPREAD:
            found[name] = noted(found[name], "the truth varies: spread is of estimate - truth")
    results = results or defined(tally)
    found = {name: noted_if_fewer(measure, results) for name, measure in found.items()}
    standard = {name: found[name] for name in MEASURES if name in found}
    return standard | found


def _of_estimates(tally: Tally) -> dict[str, Measure]:
    found = {}
    if estimates := tally.get("estimate"):
        found["mean"] = _mean(estimates)
        found["variance"] = _variance(tally.get("error", estimates))
        found["empirical_se"] = _root(found["variance"])
        if "truth" in tally:
            found["bias"], found["relative_bias"] = _biases(tally, found["mean"])
    if "squared_error" in tally:
        found["mse"] = _mean(tally["squared_error"])
        found["rmse"] = _root(found["mse"])
    if "se" in tally:
        mean_squared_se = _mean(tally["se"], feature=1)
        found["model_se"] = _root(mean_squared_se)
        found["model_se_error"] = _model_se_error(tally["se"])
    return found


def _biases(tally: Tally, mean: Measure) -> tuple[Measure, Measure]:
    """Return the bias and the relative bias."""
    truths = tally["truth"]
    if "error" in tally:  # Each replicate has a truth of its own.
        bias = _mean(tally["error"])
        relative = _mean(tally["relative_error"])
        can_divide = truths.low[0] > 0 or truths.high[0] < 0
        why_not = "the true value reaches or crosses zero"
    else:
        truth = truths.mean[0] if truths.n else np.nan
        bias = mean.transformed(float(mean.value - truth), slope=1)
        relative = mean.transformed(
            float(np.divide(bias.value, truth)), slope=float(np.divide(1, truth))
        )
        can_divide = truth != 0
        why_not = "the true value is zero"
    if mean.n and not can_divide:
        relative = Measure(math.nan, math.nan, mean.n, note=why_not)
    return bias, relative


def _of_intervals(tally: Tally) -> dict[str, Measure]:
    found = {}
    if "stated_coverage" in tally:
        found["coverage"] = noted(_rate(tally["stated_coverage"]), origins.OWN_COVERED)
        if "stated_width" in tally:
            found["width"] = _mean(tally["stated_width"])
        return found
    if "coverage" in tally:
        found["coverage"] = noted(_rate(tally["coverage"]), _wald_note(tally))
    if "width" in tally:
        found["width"] = noted(_mean(tally["width"]), _wald_note(tally))
    return found


def _bias_eliminated_coverage(
    tally: Tally, found: dict[str, Measure], kept: Columns, alpha: float
) -> Measure | None:
    """Return how often the intervals hold the value that the estimates centre on."""
    # With `covered`, nothing says whether the method's set holds any value but the truth.
    if "mean" not in found or "stated_coverage" in tally:
        return None
    bounds = interval(kept, alpha)
    if not bounds:
        return None
    if "error" in tally:
        centre = kept.get("truth", np.array(np.nan)) + found["bias"].value
    else:
        centre = np.array(found["mean"].value)
    return noted(_rate(Moments.of([covers(bounds, centre)])), _wald_note(tally))


def _wald_note(tally: Tally) -> str:
    """Return the note that some intervals were made from `se`, or "" if none was."""
    given = tally["stated_width"].n if "stated_width" in tally else 0
    if "width" not in tally or tally["width"].n <= given:
        return ""
    return origins.wald_interval(is_partly_given=given > 0)


def _of_tests(tally: Tally, null: float) -> dict[str, Measure]:
    """Return the rejection rates from the best source that any replicate has."""
    notes = {
        "stated_rejection": origins.OWN_REJECT,
        "rejection": "",
        "wald_rejection": origins.wald_test(null),
        "interval_rejection": origins.interval_test(null),
    }
    source = next((score for score in notes if score in tally), None)
    if source is None:
        return {}
    parts = [end for end in NULL_SUFFIXES if source + end in tally and tally[source + end].n]
    found = {
        f"rejection{end}": noted(_rate(tally[source + end]), notes[source]) for end in ("", *parts)
    }
    if len(parts) == len(NULL_SUFFIXES):
        found["rejection"] = noted(found["rejection"], MIXES_NULLS)
    return found


@np.errstate(all="ignore")
def mean_of(values: np.ndarray) -> Measure:
    """Return the mean of the values that are not NaN. Its error is 0 if they are all alike."""
    return _mean(Moments.of([values]), may_be_a_proportion=False)


def _of_pairs(tally: Tally) -> dict[str, Measure]:
    found = {}
    if "loss_pair" in tally:
        found["mse_difference"] = _mean(tally["loss_pair"], may_be_a_proportion=False)
    if "pair" in tally:
        found["precision_gain"] = _precision_gain(tally["pair"])
    return found


def _delta_method(
    group: Moments, value: float, gradient: dict[int, float], fewest: int = 1
) -> Measure:
    """Give `value`, a function of the group's means, the error of its linear approximation.

    `gradient` has its derivative by the mean of each feature that it depends on. The value needs
    `fewest` replicates, and its error one more.
    """
    n = group.n
    if n < fewest:
        return Measure(math.nan, math.nan, n, note=TOO_FEW_FOR_VALUE)
    if not (math.isfinite(value) and np.isfinite(group.comoment).all()):
        return Measure(float(value), math.nan, n, note=TOO_LARGE)
    if n == fewest:
        return Measure(float(value), math.nan, n, note=TOO_FEW_FOR_ERROR)

    # A replicate's influence is the gradient times its features' deviations from their means.
    sum_of_squared_influences = sum(
        gradient[i] * gradient[j] * group.comoment[i, j] for i in gradient for j in gradient
    )
    largest_influence = max(abs(gradient[i]) * group.largest_deviation(i) for i in gradient)
    varies = sum_of_squared_influences > 0
    note = "" if varies else "no variation between replicates"
    if varies and len(gradient) == 1 and n >= _FEWEST_FOR_DOMINANCE:
        share = largest_influence * largest_influence / sum_of_squared_influences
        if _DOMINANT_SHARE < share < 1 + 1e-9:
            note = f"{ONE_DOMINATES}: it makes up {share:.0%} of the Monte Carlo variance"
    mcse = math.sqrt(max(sum_of_squared_influences, 0) / (n * (n - 1)))
    return Measure(float(value), mcse, n, largest_influence / n, note)


def _mean(group: Moments, feature: int = 0, may_be_a_proportion: bool = True) -> Measure:
    low, high = group.low[feature], group.high[feature]
    if may_be_a_proportion and group.n > 1 and low == high and low in (0, 1):
        # This may be an indicator whose event has not happened yet, so its error is not 0.
        return proportion(low * group.n, group.n)._replace(proportion=False)
    # Merging makes an infinite mean NaN, whereas the sum of the extremes keeps its sign.
    is_finite = math.isfinite(low) and math.isfinite(high)
    mean = group.mean[feature] if is_finite else low + high
    return _delta_method(group, mean, {feature: 1.0})


def _rate(group: Moments) -> Measure:
    """Return the mean of an indicator or, for a vector target, of a share of its components."""
    share = group.mean[0]
    is_indicator = math.isclose(group.comoment[0, 0], group.n * share * (1 - share))
    if group.n and not is_indicator:
        return _mean(group)
    return proportion(round(share * group.n), group.n)


def _bessel_correction(group: Moments) -> float:
    return group.n / max(group.n - 1, 1)


def _variance(group: Moments) -> Measure:
    correction = _bessel_correction(group)
    variance = _delta_method(group, group.mean[1] * correction, {1: correction}, fewest=2)
    if math.isnan(variance.mcse) or not variance.value:
        return variance
    # The exact variance of s² has this second-order term, which is all there is for a fair coin.
    second_order = variance.value * math.sqrt(2 / (group.n * (group.n - 1)))
    note = variance.note if variance.mcse else ""
    return variance._replace(mcse=math.hypot(variance.mcse, second_order), note=note)


def _root(measure: Measure) -> Measure:
    root = math.sqrt(measure.value)
    if root == 0:
        # The slope is infinite here, so the upper end of the usual interval is carried over.
        return measure._replace(mcse=math.sqrt(1.96 * measure.mcse) / 1.96)
    return measure.transformed(root, slope=0.5 / root)


def _model_se_error(group: Moments) -> Measure:
    _, mean_squared_se, variance = group.mean
    if group.n > 1 and (variance == 0 or mean_squared_se == 0):
        return Measure(math.nan, math.nan, group.n, note="the estimates do not vary, or se is 0")
    ratio = np.sqrt(mean_squared_se / (variance * _bessel_correction(group)))
    gradient = {1: ratio / (2 * mean_squared_se), 2: -ratio / (2 * variance)}
    return _delta_method(group, ratio - 1, gradient, fewest=2)


def _precision_gain(group: Moments) -> Measure:
    _, _, variance, reference_variance = group.mean
    if group.n > 1 and variance == 0:
        return Measure(math.nan, math.nan, group.n, note="the estimates do not vary")
    ratio = reference_variance / variance
    return _delta_method(group, ratio - 1, {2: -ratio / variance, 3: 1 / variance}, fewest=2)
