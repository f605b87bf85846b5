"""Generalized linear mixed models."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinsim.fits.algebra import inverse, least_squares
from twinsim.fits.families import Family, Link, choose
from twinsim.fits.frame import Frame, Part
from twinsim.fits.generalized import GeneralizedModel, family_frame, is_binary
from twinsim.fits.likelihood import binomial_sizes, count_loglik, is_whole
from twinsim.fits.mixed import common, newton
from twinsim.fits.mixed.laplace import Criterion, Data
from twinsim.fits.mixed.layout import Layout
from twinsim.fits.model import Estimates, Fitted
from twinsim.fits.problems import FitRefusal, refuse_others
from twinsim.fits.result import Fit, fit_each

_LINKS = {"binomial": ("logit", "probit", "cloglog"), "poisson": ("log",)}
_FLAT = 1e-4  # A smaller curvature is taken as none, since the Hessian is a finite difference.
# From these sizes on, lme4 computes no Hessian.
_MANY_ROWS, _MANY_PARAMETERS = 10_000, 20


@np.errstate(all="ignore")
def glmer(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    nAGQ: int = 1,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    **others: Any,
) -> Fit:
    """Fit a binomial or Poisson mixed model by Laplace's method, as lme4's `glmer` does.

    Args:
        formula: Such as "y ~ arm + (1 | site)", with the random terms of `lmer`. It may have
            `offset()`. A binomial response is 0 or 1, a logical, a factor, a proportion with
            `weights`, or `cbind(successes, failures)`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        family: "binomial" or "poisson". R's default, "gaussian", is refused: use `lmer`.
        link: For the binomial family, "logit" (the default), "probit" or "cloglog".
        nAGQ: The number of quadrature points, which must be 1.
        subset: The observations to use, as a logical array or an R expression such as "age > 40".
        weights: Prior weights, as an array or an R expression.
        offset: A known part of the linear predictor, as an array or an R expression.
        **others: Any other argument of R's is refused.

    Returns:
        A `Fit` of the fixed effects, with z tests. It also has `singular` and `converged`, and the
        random effects' `sd` and `cor`. With one grouping factor it has `ngroups` and
        `sd_intercept`.

    Examples:
        >>> from twinsim import fits
        >>> data = {"cured": [2, 9, 5, 14, 8, 17], "arm": [0, 0, 0, 1, 1, 1], "site": range(6)}
        >>> fit = fits.glmer("cbind(cured, 20 - cured) ~ arm + (1 | site)", data, "binomial")
        >>> print(f"{fit['arm']['estimate']:.2f} ({fit['arm']['se']:.2f})")
        1.79 (0.69)
    """
    refuse_others("glmer", others)
    if nAGQ != 1:
        raise FitRefusal(f"nAGQ={nAGQ!r} is not supported: only Laplace's method, nAGQ=1, is.")
    parsed = common.mixed_formula(formula, data)
    chosen, link_function = choose(family, link)
    if chosen.dispersed or link_function.name not in _LINKS[chosen.name]:
        raise FitRefusal(
            f"glmer does not support the family `{family}` with the link `{link_function.name}`. "
            "It has binomial with logit, probit or cloglog, and poisson with log."
        )
    frame = family_frame(parsed, data, chosen, subset=subset, weights=weights, offset=offset)
    _fail_if_constant(frame)
    model = GeneralizedMixedModel(frame, chosen, link_function)
    return fit_each(model, model.shared_statistics())


def _fail_if_constant(frame: Frame) -> None:
    if "trials" not in frame.columns:  # lme4 lets the counts of `cbind` pass.
        y = frame.observed(frame.columns["y"].values)
        lowest = np.fmin.reduce(y, axis=1, initial=np.inf)
        frame.problems.fail(
            lowest == np.fmax.reduce(y, axis=1, initial=-np.inf), "the response is constant"
        )


@dataclass
class GeneralizedMixedModel(common.MixedModel):
    residual_types = GeneralizedModel.residual_types

    family: Family
    link: Link

    def distribution(self) -> tuple[Family, Link]:
        return self.family, self.link

    def fit_parts(self) -> Iterator[Fitted]:
        for layout, part in self.sound_parts(spare_rows=0):
            yield Fitted(part.problems.rows, part.names, self._fit(layout, part))

    def _fail_unless_counts(self, part: Part) -> None:
        """For other numbers, lme4 minimizes a mixture of rounded and unrounded terms."""
        y = part.values["y"]
        if self.family.name == "poisson":
            whole = is_whole(y)
        else:
            prior = part.values.get("weights", np.ones(y.shape))
            sizes = binomial_sizes(prior, part.values.get("trials"))
            whole = is_whole(sizes) & is_whole(sizes * y)
        part.problems.fail(~whole.all(axis=1), "glmer: counts that are not whole are not supported")

    def _fit(self, layout: Layout, part: Part) -> Estimates:
        values, (count, p, n) = part.values, part.x.shape
        y, prior, offset = values["y"], values.get("weights"), values.get("offset")
        self._fail_unless_counts(part)

        # One step of Fisher scoring without random effects gives the search its start and units.
        eta = self.link.of_mean(self.family.starting_means(y, values.get("trials", prior)))
        mu, slope = self.link.inverse(eta)
        weights = slope * slope / self.family.variance(mu) * values.get("weights", 1)
        root, total = np.sqrt(weights), weights.sum(axis=1)
        part.problems.fail(total == 0, "no observation has a positive weight")
        working = (eta - values.get("offset", 0) + (y - mu) / slope) * root
        plain = least_squares(part.x * root[:, None], working)
        common.check_design("glmer", part, plain.aliased)
        fixed_change = plain.change * np.sqrt(total)[:, None, None]
        beta = np.matvec(plain.basis, working) / np.sqrt(total)[:, None]
        z, random_change = layout.standardized(part, root)
        places = layout.places(part)
        data = Data(fixed_change @ part.x, z, y, prior, offset, places, layout.cells(places))

        criterion = Criterion(layout, self.family, self.link, is_binary(part, self.link))
        start = np.hstack(
            [common.starting_factor(layout, total), beta, np.zeros((count, layout.size))]
        )
        best, converged = newton.minimize(criterion.evaluate, data, start, _FLAT)
        part.problems.fail(~best.is_finite, "glmer: the random effects' modes cannot be found")
        state = criterion.at(data, best.position)
        effects, statistics = common.report_effects(
            layout, state.factor, random_change, state.modes, np.ones(count)
        )

        # An aliased column is zero. A 1 on the diagonal keeps the matrices invertible.
        filling = plain.aliased[:, None] * np.eye(p)
        best.hessian[:, -p:, -p:] += filling
        flat = best.curvatures()[0][:, 0] < _FLAT
        common.report_search("glmer", part.problems, converged, flat, statistics["singular"])
        # lme4 allows for the variances' being estimated, unless it has no Hessian to do that with.
        is_large = (n >= _MANY_ROWS) | (
            layout.parameters + (~plain.aliased).sum(axis=1) >= _MANY_PARAMETERS
        )
        vcov = 2 * inverse(best.hessian)[:, -p:, -p:]
        if (as_if_known := statistics["singular"] | is_large | flat).any():
            vcov[as_if_known] = inverse(state.information() + filling)[as_if_known]
        saturated = 0 if criterion.binary else count_loglik(self.family.name, values, y)
        statistics |= {"nobs": n, "loglik": saturated - best.value / 2, "converged": converged}
        return Estimates(
            np.vecmat(state.beta, fixed_change),
            fixed_change.mT @ vcov @ fixed_change,
            plain.aliased,
            statistics,
            random=effects,
        )
