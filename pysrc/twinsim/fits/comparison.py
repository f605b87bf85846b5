"""The test of a model against a larger one."""

from typing import Any

import numpy as np

from twinsim.fits.cox import CoxModel
from twinsim.fits.generalized import GeneralizedModel
from twinsim.fits.linear import LinearModel
from twinsim.fits.mixed.common import MixedModel
from twinsim.fits.mixed.linear import LinearMixedModel
from twinsim.fits.model import Model
from twinsim.fits.problems import FitRefusal, Problems
from twinsim.fits.result import Fit

Test = tuple[np.ndarray, np.ndarray]  # the statistic and its p-value


@np.errstate(all="ignore")
def anova(small: Fit, large: Fit) -> dict[str, Any]:
    """Test a model against a larger one, as R's `anova` does for two fits.

    This is the F test for `lm`, and for a `glm` whose dispersion is estimated. For all other models
    it is the likelihood-ratio test. A fit of `lmer` by REML is first fitted again by maximum
    likelihood. To test a random effect, compare `lm` with `lmer`, or `glm` with `glmer`.

    Args:
        small: The fit of the model under the null hypothesis.
        large: The fit of a model that contains it, to the same observations. As in R, nothing
            checks that it does contain it.

    Returns:
        The `statistic` and its `p_value`, for each replicate. Both are NaN where either fit has
        failed, or where the two have equally many parameters. A replicate fails if the fits have
        left out different rows.

    Examples:
        >>> from twinsim import fits
        >>> data = {"y": [1, 2, 4, 5, 6, 9], "arm": ["a", "a", "b", "b", "c", "c"]}
        >>> test = fits.anova(fits.lm("y ~ 1", data), fits.lm("y ~ arm", data))
        >>> print(f"F = {test['statistic']:.2f}, p = {test['p_value']:.3f}")
        F = 9.82, p = 0.048
    """
    if not (isinstance(small, Fit) and isinstance(large, Fit)):
        raise FitRefusal("fits.anova takes two whole fits, such as those of fits.lm.")
    first, second = small._model, large._model
    _refuse_unlike(first, second)
    problems = first.frame.problems.following()
    problems.failed |= second.frame.problems.failed
    _fail_unless_same_rows(first, second, problems)
    if isinstance(first, CoxModel):
        test = _of_partial_likelihoods(first, second, problems)
    elif isinstance(first, MixedModel) or isinstance(second, MixedModel):
        test = _of_likelihoods(first, second, problems)
    else:
        test = _of_deviances(first, second)
    problems.announce(first.frame.single, depth=2)
    statistic, p_value = (first.for_user(np.where(problems.failed, np.nan, each)) for each in test)
    return {"statistic": statistic, "p_value": p_value}


def _refuse_unlike(first: Model, second: Model) -> None:
    if _kind(first) != _kind(second):
        raise FitRefusal(f"fits.anova cannot compare {_kind(first)} with {_kind(second)}.")
    if (first.frame.shape, first.frame.single) != (second.frame.shape, second.frame.single):
        raise FitRefusal("fits.anova needs two fits to the same data, but their shapes differ.")
    for model in (first, second):
        if isinstance(model, LinearModel | GeneralizedModel) and model.sandwich_type:
            raise FitRefusal(
                "fits.anova has no robust test, so it takes no fit with `vcov` or `cluster`."
            )


def _kind(model: Model) -> str:
    """Describe all that two models must share."""
    if isinstance(model, CoxModel):
        strata = [each.name for each in model.frame.formula.roles.get("strata", ())]
        ties = "Efron's" if model.options.efron else "Breslow's"
        return f"a Cox model with {ties} ties and {', '.join(strata) or 'no strata'}"
    family, link = model.distribution()
    return f"a {family.full_name} model with the {link.name} link"


def _fail_unless_same_rows(first: Model, second: Model, problems: Problems) -> None:
    for role in ("time", "status") if isinstance(first, CoxModel) else ("y",):
        a, b = (each.frame.observed(each.frame.columns[role].values) for each in (first, second))
        same = (a == b) | (np.isnan(a) & np.isnan(b))
        problems.fail(~same.all(axis=1), "anova: the models were fitted to different observations")


def _of_deviances(first: Model, second: Model) -> Test:
    from scipy.special import fdtrc  # Loading SciPy takes as long as 10,000 fits.

    added = first.statistic("df_residual") - second.statistic("df_residual")
    fall = (first.statistic("deviance") - second.statistic("deviance")) * np.sign(added)
    if not first.distribution()[0].dispersed:
        return _chi_squared(fall, added)

    def of_larger(name: str) -> np.ndarray:
        return np.where(added > 0, second.statistic(name), first.statistic(name))

    ratio = fall / abs(added) / of_larger("dispersion")
    ratio[ratio < 0] = np.nan
    return ratio, fdtrc(abs(added), of_larger("df_residual"), ratio)


def _of_likelihoods(first: Model, second: Model, problems: Problems) -> Test:
    logliks = [
        model.full_loglik(problems) if isinstance(model, LinearMixedModel) else model.loglik()
        for model in (first, second)
    ]
    added = second.parameters() - first.parameters()
    return _chi_squared(np.maximum(2 * (logliks[1] - logliks[0]) * np.sign(added), 0), added)


def _of_partial_likelihoods(first: Model, second: Model, problems: Problems) -> Test:
    is_robust = (first.statistic("robust") == 1) | (second.statistic("robust") == 1)
    problems.fail(is_robust, "anova: a Cox fit with robust variances has no likelihood-ratio test")
    added = second.parameters() - first.parameters()
    return _chi_squared(2 * abs(second.loglik() - first.loglik()), added)


def _chi_squared(statistic: np.ndarray, added: np.ndarray) -> Test:
    from scipy.special import chdtrc

    statistic = np.where(added == 0, np.nan, statistic)
    return statistic, np.where(statistic < 0, np.nan, chdtrc(abs(added), statistic))
