"""A tally: one method's outputs for one target, reduced to the moments that the measures need.

A tally has a group of moments under each of these names that the outputs allow. The features of a
group are numbered from 0, and `dev²` is the squared deviation from a column's mean.

| group            | features                                                       |
| ---------------- | -------------------------------------------------------------- |
| each of `SCORES` | the score                                                      |
| `own:NAME`       | a number of the method's own                                   |
| `truth`          | the true value                                                 |
| `estimate`       | the estimate, and its dev²                                     |
| `error`          | estimate - truth, and its dev²                                 |
| `relative_error` | (estimate - truth) / truth                                     |
| `se`             | the estimate, se², and the estimate's dev²                     |
| `pair`           | the estimate, the reference method's, and the dev² of each     |
| `loss_pair`      | the squared error less the reference method's                  |

`error` and `relative_error` exist only if each replicate has a truth of its own. Such a truth adds
its spread to the estimates', which is no fault of the method, so `se` and `pair` then hold errors
in place of estimates. A replicate counts in each group for which it has every feature.
"""

import numpy as np

from twinsim.measures.moments import Moments
from twinsim.measures.scoring import DECISIONS, OUTPUTS, SCORES, Columns, scores

Tally = dict[str, Moments]
OWN = "own:"
# The first of these groups that a tally has says how many replicates gave a result.
_MAIN_GROUPS = ("estimate", "squared_error", *DECISIONS.values(), "rejection", "width")
_NEEDED_FOR_LOSS = ("estimate", "truth", "squared_error")


@np.errstate(all="ignore")
def tally(
    columns: Columns, alpha: float, reference: Columns | None = None, null: float = 0
) -> Tally:
    """Reduce a method's replicates to the moments that `measures` needs.

    Args:
        columns: An array for each output, with a value for each replicate and NaN where there is
            none. `truth` may be one number for all, as an array without an axis.
        alpha: The level of tests, and of intervals from `se`.
        reference: The reference method's outputs on the same replicates, for the paired measures.
        null: The value that an interval or `se` tests, where there is no p value.

    Returns:
        Groups of moments by name. Their size does not depend on the number of replicates.

    Examples:
        >>> import numpy as np
        >>> from twinsim.measures import tally
        >>> group = tally({"p_value": np.array([0.01, 0.4, np.nan])}, 0.05)["rejection"]
        >>> group.n, group.mean
        (2, array([0.5]))
    """
    scored = scores(columns, alpha, null)
    groups: Tally = {}
    for name, score in scored.items():
        is_same_as_width = name == "stated_width" and score is scored["width"]
        groups[name] = groups["width"] if is_same_as_width else Moments.of([score])
    for name, column in columns.items():
        if name not in (*OUTPUTS, *SCORES, "truth"):
            groups[OWN + name] = Moments.of([column])
    if "truth" in columns:
        groups["truth"] = Moments.of([np.atleast_1d(columns["truth"])])
    if "estimate" in columns:
        groups |= _groups_of_estimates(columns, reference or {})
    if reference is not None and "squared_error" in scored:
        needed = {name: reference[name] for name in _NEEDED_FOR_LOSS if name in reference}
        reference_loss = scores(needed, alpha).get("squared_error")
        if reference_loss is not None:
            groups["loss_pair"] = Moments.of([scored["squared_error"] - reference_loss])
    return groups


def _groups_of_estimates(columns: Columns, reference: Columns) -> Tally:
    estimate = columns["estimate"]
    reference_estimate = reference.get("estimate")
    groups = {"estimate": Moments.of([estimate], squares=1)}
    truth = columns.get("truth")
    if truth is not None and np.ndim(truth):
        estimate = estimate - truth
        if reference_estimate is not None:
            reference_estimate = reference_estimate - truth
        groups["error"] = Moments.of([estimate], squares=1)
        groups["relative_error"] = Moments.of([estimate / truth])
    if "se" in columns:
        groups["se"] = Moments.of([estimate, np.square(columns["se"])], squares=1)
    if reference_estimate is not None:
        groups["pair"] = Moments.of([estimate, reference_estimate], squares=2)
    return groups


@np.errstate(all="ignore")
def merge(earlier: Tally, later: Tally) -> Tally:
    """Join the tallies of two sets of replicates.

    Args:
        earlier: The tally of the first set.
        later: The tally of the second. The order of the two changes only the last bits.

    Returns:
        The tally of all the replicates.

    Examples:
        >>> import numpy as np
        >>> from twinsim.measures import measures, merge, tally
        >>> first = tally({"estimate": np.array([1.0, 2.0])}, 0.05)
        >>> second = tally({"estimate": np.array([6.0])}, 0.05)
        >>> measures(merge(first, second), 0.05)["mean"].value
        3.0
    """
    both = {name: earlier[name] + later[name] for name in earlier if name in later}
    return earlier | later | both


def defined(tally: Tally) -> int:
    """Count the replicates that gave a result: an estimate, else a test, interval or number."""
    for name in _MAIN_GROUPS:
        if name in tally:
            return tally[name].n
    return max((group.n for name, group in tally.items() if name != "truth"), default=0)
