"""From one method's outputs for one target to the moments that every measure needs."""

from functools import reduce
from statistics import NormalDist

import numpy as np

from twinsim.measures.moments import Moments

# The outputs by which a method states a yes or no of its own, each with the score that counts it.
DECISIONS = {"reject": "stated_rejection", "covered": "stated_coverage"}
OUTPUTS = ("estimate", "se", "df", "lower", "upper", "p_value", *DECISIONS)
# Each source of a rate has a score of its own, and the choice among them is made on the totals.
# Otherwise a group of replicates that all lack an output would be counted by another rule.
SCORES = (
    *("squared_error", "coverage", "width", "stated_width"),
    *("rejection", "wald_rejection", "interval_rejection", *DECISIONS.values()),
)
_FOR_LOSS = ("estimate", "truth", "squared_error")

# Float arrays with one value per replicate, NaN where undefined. Keys are OUTPUTS, "truth" (which
# may be one number for all), and the method's own numbers.
Columns = dict[str, np.ndarray]
Tally = dict[str, Moments]
OWN = "own:"  # prefix, in a tally, of the method's own numbers


def interval(columns: Columns, alpha: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Return `lower` and `upper` where given, and else the Wald interval from `se`.

    A method that states `covered` has a confidence set of its own, so it gets no Wald interval.
    """
    wald = None if "covered" in columns else _wald_interval(columns, alpha)
    if "lower" not in columns or "upper" not in columns:
        return wald
    lower, upper = columns["lower"], columns["upper"]
    if wald is None:
        return lower, upper
    # Decided per replicate, so that the result cannot depend on how replicates are grouped.
    absent = np.isnan(lower) & np.isnan(upper)
    return np.where(absent, wald[0], lower), np.where(absent, wald[1], upper)


def _wald_interval(columns: Columns, alpha: float) -> tuple[np.ndarray, np.ndarray] | None:
    if "estimate" not in columns or "se" not in columns:
        return None
    critical = np.array(NormalDist().inv_cdf(1 - alpha / 2))
    if "df" in columns:
        from scipy.special import stdtrit

        df, where = np.unique(columns["df"], return_inverse=True)
        critical = np.where(np.isnan(df), critical, stdtrit(df, 1 - alpha / 2))[where]
    half = critical * columns["se"]
    return columns["estimate"] - half, columns["estimate"] + half


def _indicator(event: np.ndarray, *sources: np.ndarray) -> np.ndarray:
    """An event as 0 or 1, and NaN where anything that it was computed from is NaN."""
    result = event.astype(float)
    for source in sources:
        result[np.broadcast_to(np.isnan(source), result.shape)] = np.nan
    return result


def covers(bounds: tuple[np.ndarray, np.ndarray], value: np.ndarray) -> np.ndarray:
    lower, upper = bounds
    return _indicator((lower <= value) & (value <= upper), lower, upper, value)


@np.errstate(all="ignore")
def scores(columns: Columns, alpha: float, null: float = 0) -> Columns:
    """Per replicate: squared error, coverage, width and rejection, as far as the outputs allow.

    Outputs with a second axis are a vector target, whose scores are averaged over components.
    With no p value and no `reject`, `null` is the value that the interval tests.
    """
    found = {name: columns[name] for name in SCORES if name in columns}
    estimate, truth = columns.get("estimate"), columns.get("truth")
    if estimate is not None and truth is not None and "squared_error" not in found:
        error = np.subtract(estimate, truth, order="F" if _has_short_rows(estimate) else "K")
        found["squared_error"] = np.square(error, error)
    if bounds := interval(columns, alpha):
        found["width"] = bounds[1] - bounds[0]
        if truth is not None:
            found["coverage"] = covers(bounds, truth)
        if "lower" in columns and "upper" in columns:
            is_all_stated = bounds[0] is columns["lower"]
            stated = found["width"] if is_all_stated else columns["upper"] - columns["lower"]
            found["stated_width"] = stated
    if "covered" in columns:
        found["stated_coverage"] = columns["covered"]
    found |= _rejections(columns, alpha, null)
    return {name: _row_means(score) if score.ndim == 2 else score for name, score in found.items()}


def _rejections(columns: Columns, alpha: float, null: float) -> Columns:
    """Return each replicate's decision, from the best source that the outputs have."""
    if "reject" in columns:
        return {"stated_rejection": columns["reject"]}
    if "p_value" in columns:
        return {"rejection": _indicator(columns["p_value"] <= alpha, columns["p_value"])}
    if bounds := _wald_interval(columns, alpha):
        return {"wald_rejection": 1 - covers(bounds, np.full(1, null))}
    if bounds := interval(columns, alpha):
        return {"interval_rejection": 1 - covers(bounds, np.full(1, null))}
    return {}


def _has_short_rows(values: np.ndarray) -> bool:
    """NumPy has a cost for each row, which for such an array is most of a study's time."""
    return values.ndim == 2 and values.shape[1] <= 10


def _row_means(values: np.ndarray) -> np.ndarray:
    if _has_short_rows(values):
        return reduce(np.add, values.T) / values.shape[1]
    if values.shape[1] > 128:
        return values.mean(axis=1)
    return np.einsum("ij->i", np.ascontiguousarray(values, float)) / values.shape[1]


@np.errstate(all="ignore")
def tally(
    columns: Columns, alpha: float, reference: Columns | None = None, null: float = 0
) -> Tally:
    """Summarize replicates. `reference` holds the reference method's, in the same order."""
    scored = scores(columns, alpha, null)
    groups: Tally = {}
    for name, score in scored.items():
        is_repeat = name == "stated_width" and score is scored["width"]
        groups[name] = groups["width"] if is_repeat else Moments.of([score])
    for name, column in columns.items():
        if name not in (*OUTPUTS, *SCORES, "truth"):
            groups[OWN + name] = Moments.of([column])
    estimate, truth = columns.get("estimate"), columns.get("truth")
    if truth is not None:
        groups["truth"] = Moments.of([np.atleast_1d(truth)])
    # A truth that varies adds its own spread to the estimates', which is no fault of the method.
    varying = truth if truth is not None and np.ndim(truth) else None
    if estimate is not None:
        groups["estimate"] = Moments.of([estimate], squares=1)
        if varying is not None:
            estimate = estimate - varying
            groups["error"] = Moments.of([estimate], squares=1)
            groups["relative_error"] = Moments.of([estimate / varying])
        if "se" in columns:
            groups["se"] = Moments.of([estimate, np.square(columns["se"])], squares=1)
    if reference is not None:
        if estimate is not None and "estimate" in reference:
            other = reference["estimate"] if varying is None else reference["estimate"] - varying
            groups["pair"] = Moments.of([estimate, other], squares=2)
        theirs = scores({k: reference[k] for k in _FOR_LOSS if k in reference}, alpha)
        if "squared_error" in scored and theirs:
            groups["loss_pair"] = Moments.of([scored["squared_error"] - theirs["squared_error"]])
    return groups


@np.errstate(all="ignore")
def merge(earlier: Tally, later: Tally) -> Tally:
    """The tally of both sets of replicates."""
    both = {name: earlier[name] + later[name] for name in earlier if name in later}
    return earlier | later | both
