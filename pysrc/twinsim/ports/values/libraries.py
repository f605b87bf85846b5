"""Where the results of SciPy, statsmodels and scikit-learn keep what R's results call by a name.

A name alone can mislead. The `statistic` of SciPy's binomial test is R's `estimate`, and the
`residuals` of R's `glm` are the working ones. So the first rule that fits both results decides.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

# The name of an attribute, or a function of the result and of R's level of confidence.
Reader = str | Callable[[Any, float], Any]


class Rule(NamedTuple):
    """It fits if Python's result has the attribute `in_python`, and R's has the field `in_r`."""

    in_python: str
    in_r: str
    readers: dict[str, Reader | None]  # None is for a field that has no counterpart.


def _table(fit: Any, _: float) -> np.ndarray:
    return np.column_stack([fit.params, fit.bse, fit.tvalues, fit.pvalues])


def _labelled_table(fit: Any, level: float) -> Any:
    """The rows keep their names, so that terms in another order still pair."""
    table = _table(fit, level)
    return (
        type(fit.params.to_frame())(table, fit.params.index)
        if hasattr(fit.params, "index")
        else table
    )


def _aic_of_glm(fit: Any, _: float) -> float | None:
    """R counts an estimated dispersion as a parameter, and estimates it in another way."""
    return fit.aic if fit.scale == 1 else None


_RULES = (
    # The summaries of lm and glm.
    Rule("tvalues", "cov.unscaled", {"coefficients": _labelled_table, "df": None}),
    Rule("wresid", "fstatistic", {"residuals": "wresid"}),
    Rule("mse_resid", "", {"sigma": lambda fit, _: np.sqrt(fit.mse_resid)}),
    # statsmodels' GLM, its discrete models such as Logit, and its robust regression.
    Rule("resid_working", "", {"aic": _aic_of_glm}),
    Rule(
        "resid_working",
        "linear.predictors",
        {
            "residuals": "resid_working",
            "linear.predictors": lambda fit, _: fit.family.link(fit.fittedvalues),
        },
    ),
    Rule(
        "prsquared",
        "linear.predictors",
        {
            "fitted.values": lambda fit, _: fit.predict(),
            "linear.predictors": lambda fit, _: fit.predict(which="linear"),
            "residuals": None,
        },
    ),
    Rule(
        "bcov_scaled",
        "wresid",
        {"s": "scale", "w": "weights", "weights": None, "df.residual": None},
    ),
    # SciPy's tests and fits.
    Rule(
        "proportion_ci",
        "",
        {
            "statistic": "k",
            "parameter": "n",
            "estimate": "statistic",
            "conf.int": lambda test, level: tuple(test.proportion_ci(level)),
        },
    ),
    Rule("correlation", "", {"estimate": "correlation", "statistic": None}),
    Rule("intercept_stderr", "", {"coefficients": lambda fit, _: [fit.intercept, fit.slope]}),
    Rule("df_num", "", {"parameter": lambda test, _: [test.df_num, test.df_denom]}),
    # R's nlm calls the lowest value `minimum`, and optimize calls its place so.
    Rule("fun", "code", {"minimum": "fun", "estimate": "x", "gradient": None}),
    Rule("fun", "maximum", {"objective": None}),
)

# These hold for any result that has no attribute of R's own name.
_SYNONYMS: dict[str, tuple[Reader, ...]] = {
    "p.value": ("pval",),
    "parameter": ("df", "dof"),
    "expected": ("expected_freq",),
    "conf.int": (lambda test, level: tuple(test.confidence_interval(level)),),
    "coefficients": ("params",),
    "residuals": ("resid",),
    "fitted.values": ("fittedvalues",),
    "df.residual": ("df_resid",),
    "r.squared": ("rsquared",),
    "adj.r.squared": ("rsquared_adj",),
    "fstatistic": (lambda fit, _: [fit.fvalue, fit.df_model, fit.df_resid],),
    "cov.unscaled": ("normalized_cov_params",),
    "deviance.resid": ("resid_deviance",),
    "dispersion": ("scale",),
    "par": ("x",),
    "minimum": ("x",),
    "value": ("fun",),
    "objective": ("fun",),
    "cluster": ("labels_",),
    "centers": ("cluster_centers_",),
    "tot.withinss": ("inertia_",),
}


def ruled_readers(
    name: str, attributes: Collection[str], in_r: Collection[str]
) -> list[Reader] | None:
    """Return the way to R's field `name` that a rule gives, or none; None if no rule names it."""
    for rule in _RULES:
        if name in rule.readers and rule.in_python in attributes and rule.in_r in ("", *in_r):
            reader = rule.readers[name]
            return [] if reader is None else [reader]
    return None


def synonyms(name: str) -> tuple[Reader, ...]:
    return _SYNONYMS.get(name, ())
