"""Linear mixed models."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.algebra import diagonal, least_squares
from twinsim.fits.frame import Part
from twinsim.fits.linear import lone_response, regression_frame
from twinsim.fits.mixed import common, newton, one_intercept, profile
from twinsim.fits.mixed.layout import Layout
from twinsim.fits.mixed.profile import Solution, Summary
from twinsim.fits.model import Estimates, Fitted
from twinsim.fits.problems import FitMessage, FitRefusal, Problems, refuse_others
from twinsim.fits.result import Fit, fit_each

_FLAT = 1e-6  # A smaller curvature of the criterion is taken as none.


@np.errstate(all="ignore")
def lmer(
    formula: str,
    data: Any,
    *,
    REML: bool = True,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    ddf: str = "Satterthwaite",
    **others: Any,
) -> Fit:
    """Fit a linear mixed model, as `lmer` of R's packages lme4 and lmerTest does.

    Args:
        formula: Such as "y ~ t * arm + (t | id)". Random terms may have `|` or `||`, and be nested
            or crossed. It may have `offset()`.
        data: A data frame, or a dict of arrays that have a row for each replicate.
        REML: Whether to maximize the restricted likelihood, and not the full one.
        subset: The observations to use, as a logical array or an R expression such as "age > 40".
        weights: Prior weights, as an array or an R expression such as "1 / v".
        offset: A known part of the linear predictor, as an array or an R expression.
        ddf: "Satterthwaite" for lmerTest's t tests, or "asymptotic" to take t as normal.
        **others: Any other argument of R's is refused.

    Returns:
        A `Fit` of the fixed effects. It also has `sigma`, `singular` and `converged`, and the
        random effects' `sd` and `cor`. With one grouping factor it has `ngroups` and
        `sd_intercept`.

    Examples:
        >>> from twinsim import fits
        >>> data = {"y": [1, 3, 4, 6, 10, 12], "site": ["a", "a", "b", "b", "c", "c"]}
        >>> fit = fits.lmer("y ~ 1 + (1 | site)", data)
        >>> between = fit.sd["site"]["(Intercept)"] ** 2
        >>> print(f"{fit.sigma**2:.3f} within sites, {between:.3f} between")
        2.000 within sites, 20.000 between
        >>> print(f"{fit['(Intercept)']['df']:.3f} degrees of freedom")
        2.000 degrees of freedom
    """
    refuse_others("lmer", others)
    if ddf not in ("Satterthwaite", "asymptotic"):
        raise FitRefusal(f"ddf={ddf!r} is not supported. Choose from: Satterthwaite, asymptotic.")
    if REML not in (True, False):
        raise FitRefusal(f"`REML` must be True or False, not {REML!r}.")
    parsed = common.mixed_formula(formula, data)
    given = {"subset": subset, "weights": weights, "offset": offset}
    frame = regression_frame(parsed, data, y=lone_response(parsed), **given)
    frame.columns["y"].numbers("The response")
    if prior := frame.columns.get("weights"):
        frame.problems.fail(frame.anywhere(prior.values == 0), "weights of 0 are not supported")
    model = LinearMixedModel(frame, bool(REML), ddf == "Satterthwaite")
    return fit_each(model, ("sigma", *model.shared_statistics()), t_test=model.satterthwaite)


class _Origin(NamedTuple):
    """What leads from a `Summary` back to the replicates and the columns that it was made from."""

    rows: np.ndarray
    nobs: np.ndarray
    log_weights: np.ndarray
    coefficients: np.ndarray  # of least squares
    aliased: np.ndarray
    fixed_change: np.ndarray
    random_change: np.ndarray
    start: np.ndarray  # lme4's ratio of the variances, if there is just a random intercept


class _Reduced(NamedTuple):
    """Some replicates, in a form whose shape does not depend on their numbers of observations."""

    layout: Layout
    names: list[str]
    summary: Summary
    origin: _Origin


@dataclass
class LinearMixedModel(common.MixedModel):
    reml: bool
    satterthwaite: bool

    def fit_parts(self) -> Iterator[Fitted]:
        """Search together those parts that differ only in their numbers of complete rows.

        A study with dropout has many such parts, and each would pay for the steps of a search.
        """
        waiting: dict[str, list[_Reduced]] = {}
        cells = 0
        for layout, part in self.sound_parts(spare_rows=1):
            waiting.setdefault(repr((layout, part.names)), []).append(self._reduce(layout, part))
            cells += len(part.x) * common.search_cells(layout, len(part.names))
            if cells > common.CELLS:
                yield from (self._fit_reduced(_joined(each)) for each in waiting.values())
                waiting, cells = {}, 0
        yield from (self._fit_reduced(_joined(each)) for each in waiting.values())

    def full_loglik(self, problems: Problems) -> np.ndarray:
        """Return the maximum of the full likelihood, which needs another fit after one by REML."""
        if not self.reml:
            return self.loglik()
        again = copy(self)
        again.frame, again.reml, again.satterthwaite = copy(self.frame), False, False
        again.frame.problems = problems.following()
        again.parts = list(again.fit_parts())
        for row, noted in again.frame.problems.noted.items():
            for kind, text in noted:
                if kind is not FitMessage:
                    own = problems.among(np.array([row]))
                    own.warn(True, f"{text}, when fitted by maximum likelihood", kind)
        return again.loglik()

    def _reduce(self, layout: Layout, part: Part) -> _Reduced:
        values, (count, _, n) = part.values, part.x.shape
        prior = values.get("weights", np.ones((count, n)))
        root = np.sqrt(prior)
        plain = least_squares(
            part.x * root[:, None], (values["y"] - values.get("offset", 0)) * root
        )
        common.check_design("lmer", part, plain.aliased)
        df = n - (~plain.aliased).sum(axis=1) if self.reml else np.full(count, n)
        z, change = layout.standardized(part, root)
        places, start = layout.places(part), np.ones(count)
        if _is_one_intercept(layout):
            start = one_intercept.starting_ratio(values["y"], places[:, 0], layout.main.levels)
        log_weights = np.log(prior).sum(axis=1) if "weights" in values else np.zeros(count)
        origin = _Origin(
            part.problems.rows,
            np.full(count, n),
            log_weights,
            plain.coefficients,
            plain.aliased,
            plain.change,
            change,
            start,
        )
        summary = profile.summarize(layout, places, z * root[:, None], plain, df)
        return _Reduced(layout, part.names, summary, origin)

    def _search(self, reduced: _Reduced) -> tuple[np.ndarray, np.ndarray]:
        """Return the best factor, flattened, and whether the search converged."""
        layout, _, summary, origin = reduced
        if _is_one_intercept(layout):
            scale = origin.random_change[:, 0, 0]
            return one_intercept.search(self.reml, summary, scale, origin.start)
        evaluate = partial(profile.evaluate, layout, self.reml)
        start = common.starting_factor(layout, origin.nobs)
        best, converged = newton.minimize(evaluate, summary, start, _FLAT)
        return best.position, converged

    def _fit_reduced(self, reduced: _Reduced) -> Fitted:
        layout, names, summary, origin = reduced
        problems, df = self.frame.problems.among(origin.rows), summary.df
        position, converged = self._search(reduced)
        solution = Solution(layout, self.reml, summary, newton.factor_at(layout, position))
        point, variance = solution.point(), solution.squares / df
        text = "lmer: the fixed effects leave no variance to estimate"
        problems.fail(~(variance > 0) | (df == 0), text)
        effects, statistics = common.report_effects(
            layout, solution.factor, origin.random_change, solution.modes, variance
        )
        curvatures, vectors = point.curvatures()
        flat = curvatures[:, 0] < _FLAT
        common.report_search("lmer", problems, converged, flat, statistics["singular"])

        deviance = point.value - origin.log_weights + df * (1 + np.log(2 * np.pi / df))
        if self.reml:  # The information's determinant is to be that of the design's own columns.
            deviance -= 2 * np.log(diagonal(origin.fixed_change) + origin.aliased).sum(axis=1)
        statistics |= {
            "nobs": origin.nobs,
            "df_residual": df,
            "sigma": np.sqrt(variance),
            "loglik": -deviance / 2,
            "converged": converged,
        }
        beta = origin.coefficients + np.vecmat(solution.beta, origin.fixed_change)
        root = solution.fixed_root @ origin.fixed_change * np.sqrt(variance)[:, None, None]
        slopes = None
        if self.satterthwaite:
            # As in lmerTest, a direction in which the criterion does not rise is left out.
            combinations = (
                vectors * np.where(curvatures > _FLAT, 1 / np.sqrt(curvatures), 0)[:, None]
            )
            white = solution.vcov_slopes()
            white = (combinations.mT @ white.reshape(*white.shape[:2], -1)).reshape(white.shape)
            slopes = root[:, None].mT @ white @ root[:, None]
        found = Estimates(beta, root.mT @ root, origin.aliased, statistics, slopes, effects)
        return Fitted(origin.rows, names, found)


def _is_one_intercept(layout: Layout) -> bool:
    return layout.width == 1 and layout.terms[0].names == ["(Intercept)"]


def _joined(parts: list[_Reduced]) -> _Reduced:
    def stacked(tuples: list[Any]) -> Any:
        return tuples[0]._make(map(np.concatenate, zip(*tuples, strict=True)))

    summary, origin = stacked([p.summary for p in parts]), stacked([p.origin for p in parts])
    return parts[0]._replace(summary=summary, origin=origin)
