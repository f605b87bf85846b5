"""Exact values that follow from those that a study gives."""

import math

_SQUARE_OF = {"empirical_se": "variance", "rmse": "mse"}


def complete_exact(
    given: dict[str, float], truth: float | None, varies: bool = False
) -> dict[str, float]:
    """Add the values that follow by definition, such as the MSE from the bias and the variance.

    `truth` is None where it is a vector or `varies` between replicates. If it varies, the variance
    is that of estimate - truth, so the MSE still splits into it and the squared bias.
    """
    known = dict(given)
    for root, square in _SQUARE_OF.items():
        if root in known:
            known.setdefault(square, known[root] ** 2)
    if truth is not None:
        if "mean" in known:
            known.setdefault("bias", known["mean"] - truth)
        if "bias" in known:
            known.setdefault("mean", truth + known["bias"])
            if truth:
                known.setdefault("relative_bias", known["bias"] / truth)
    if "bias" in known and (truth is not None or varies):
        if "variance" in known:
            known.setdefault("mse", known["bias"] ** 2 + known["variance"])
        elif "mse" in known:
            known["variance"] = max(known["mse"] - known["bias"] ** 2, 0)
    for root, square in _SQUARE_OF.items():
        if square in known and known[square] >= 0:
            known.setdefault(root, math.sqrt(known[square]))
    return known
