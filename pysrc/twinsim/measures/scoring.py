"""What each replicate scores: its squared error, coverage, width and rejection."""

from functools import reduce
from statistics import NormalDist

import numpy as np

# The outputs by which a method states a yes or no of its own, each with the score that counts it.
DECISIONS = {"reject": "stated_rejection", "covered": "stated_coverage"}
OUTPUTS = ("estimate", "se", "df", "lower", "upper", "p_value", *DECISIONS)
_SOURCES_OF_REJECTION = ("stated_rejection", "rejection", "wald_rejection", "interval_rejection")
# A vector's tests are also scored apart for the components whose null is true, and for the rest.
NULL_SUFFIXES = ("_of_nulls", "_of_non_nulls")
RATES_BY_NULL = tuple(f"rejection{end}" for end in NULL_SUFFIXES)  # the measures that they give
SCORES_BY_NULL = tuple(source + end for source in _SOURCES_OF_REJECTION for end in NULL_SUFFIXES)
# Each source of a rate has a score of its own, and the choice among them is made on the totals.
# Otherwise a group of replicates that all lack an output would be counted by another rule.
SCORES = (
    "squared_error",
    "coverage",
    "width",
    "stated_width",
    "rejection",
    "wald_rejection",
    "interval_rejection",
    *DECISIONS.values(),
    *SCORES_BY_NULL,
)

# Float arrays with one value per replicate, NaN where undefined. Keys are OUTPUTS, "truth" (which
# may be one number for all), and the method's own numbers.
Columns = dict[str, np.ndarray]
Bounds = tuple[np.ndarray, np.ndarray]


def interval(columns: Columns, alpha: float) -> Bounds | None:
    """Return `lower` and `upper` where given, and else the Wald interval from `se`.

    A method that states `covered` has a confidence set of its own, so it gets no Wald interval.
    """
    wald = None if "covered" in columns else _wald_interval(columns, alpha)
    if "lower" not in columns or "upper" not in columns:
        return wald
    lower, upper = columns["lower"], columns["upper"]
    if wald is None:
        return lower, upper
    # This is decided per replicate, so the result cannot depend on how replicates are grouped.
    absent = np.isnan(lower) & np.isnan(upper)
    return np.where(absent, wald[0], lower), np.where(absent, wald[1], upper)


def _wald_interval(columns: Columns, alpha: float) -> Bounds | None:
    if "estimate" not in columns or "se" not in columns:
        return None
    critical = np.array(NormalDist().inv_cdf(1 - alpha / 2))
    if "df" in columns:
        from scipy.special import stdtrit

        # Quantiles of t are slow, and most replicates share their degrees of freedom.
        df, positions = np.unique(columns["df"], return_inverse=True)
        critical = np.where(np.isnan(df), critical, stdtrit(df, 1 - alpha / 2))[positions]
    half_width = critical * columns["se"]
    return columns["estimate"] - half_width, columns["estimate"] + half_width


def covers(bounds: Bounds, value: np.ndarray) -> np.ndarray:
    """Return 1 where an interval holds the value, 0 where not, and NaN where that is unknown."""
    lower, upper = bounds
    return _indicator((lower <= value) & (value <= upper), lower, upper, value)


def _indicator(event: np.ndarray, *sources: np.ndarray) -> np.ndarray:
    """Return an event as 0 or 1, and NaN where anything that it was computed from is NaN."""
    result = event.astype(float)
    for source in sources:
        result[np.broadcast_to(np.isnan(source), result.shape)] = np.nan
    return result


@np.errstate(all="ignore")
def scores(columns: Columns, alpha: float, null: float = 0) -> Columns:
    """Return each of `SCORES` that the outputs allow, with a value for each replicate.

    Outputs with a second axis are a vector target, whose scores are averaged over components.
    With no p value and no `reject`, `null` is the value that the interval tests.
    """
    # A vector target is stored as its scores, so these may be among the columns already.
    found = {name: columns[name] for name in SCORES if name in columns}
    estimate, truth = columns.get("estimate"), columns.get("truth")
    if estimate is not None and truth is not None and "squared_error" not in found:
        error = np.subtract(estimate, truth, order="F" if _has_short_rows(estimate) else "K")
        found["squared_error"] = np.square(error, out=error)
    found |= _interval_scores(columns, alpha)
    for source, decisions in _rejections(columns, alpha, null).items():
        found[source] = decisions
        if decisions.ndim == 2 and truth is not None:
            found |= _rejections_by_null(source, decisions, is_null(truth, null))
    return {name: _row_means(score) if score.ndim == 2 else score for name, score in found.items()}


def _interval_scores(columns: Columns, alpha: float) -> Columns:
    found = {}
    if bounds := interval(columns, alpha):
        lower, upper = bounds
        found["width"] = upper - lower
        if "truth" in columns:
            found["coverage"] = covers(bounds, columns["truth"])
        if lower is columns.get("lower"):
            found["stated_width"] = found["width"]
        elif "lower" in columns and "upper" in columns:
            found["stated_width"] = columns["upper"] - columns["lower"]
    if "covered" in columns:
        found["stated_coverage"] = columns["covered"]
    return found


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


def is_null(truth: np.ndarray | float, null: float) -> np.ndarray:
    """Mark the true values that equal the null up to rounding, as 0.3 - 0.1 - 0.2 equals 0."""
    return np.asarray(np.abs(truth - null) <= 1e-15 * max(1, abs(null)))


def _rejections_by_null(source: str, decisions: np.ndarray, nulls: np.ndarray) -> Columns:
    """Return the share rejected among a vector's true nulls and among the rest, if it has any."""
    return {
        source + suffix: np.where(chosen, decisions, 0).sum(axis=1) / chosen.sum(axis=-1)
        for suffix, chosen in zip(NULL_SUFFIXES, (nulls, ~nulls), strict=True)
        if chosen.any()
    }


def _has_short_rows(values: np.ndarray) -> bool:
    """Tell whether NumPy's fixed cost for each row would outweigh the arithmetic in it."""
    return values.ndim == 2 and values.shape[1] <= 10


def _row_means(values: np.ndarray) -> np.ndarray:
    """Return each row's mean, in the way that is quickest for rows of this length."""
    length = values.shape[1]
    if _has_short_rows(values):
        return reduce(np.add, values.T) / length
    if length > 128:
        return values.mean(axis=1)
    return np.einsum("ij->i", np.ascontiguousarray(values, float)) / length
