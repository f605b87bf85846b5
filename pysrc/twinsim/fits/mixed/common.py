"""What `lmer` and `glmer` share: lme4's checks, and the effects that they report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.algebra import diagonal, inner, take
from twinsim.fits.columns import positions
from twinsim.fits.formula import Formula, read_formula
from twinsim.fits.frame import Part
from twinsim.fits.mixed.layout import Layout
from twinsim.fits.model import Fitted, Model
from twinsim.fits.observations import Coefficients, NewObservations, Observations
from twinsim.fits.problems import FitMessage, FitRefusal, Problems

# The most numbers in one working array for the replicates that are searched together.
CELLS = 1 << 17
_MOST_CELLS = 1 << 24  # for a single replicate
_SINGULAR = 1e-4  # lme4's limit for the diagonal of a triangular factor
_ZERO = 1e-6  # What the search leaves of a standardized factor of 0 is far below this.


class Effects(NamedTuple):
    """What is found for one random term, in the units of the formula's own columns."""

    names: list[str]
    covariance: np.ndarray
    values: np.ndarray  # replicates by effects by levels


def mixed_formula(text: str, data: Any) -> Formula:
    formula = read_formula(text, data, ("offset", "|"))
    for variable in formula.variables:
        if variable.function in ("us", "diag", "cs", "ar1"):
            raise FitRefusal(f"The covariance structure `{variable.function}()` is not supported.")
    if not formula.random:
        raise FitRefusal(f"`{text}` has no random effect, such as (1 | cluster).")
    return formula


@dataclass
class MixedModel(Model):
    def __post_init__(self) -> None:
        for i in range(len(self.frame.formula.groupings)):
            counts = self.frame.number_groups(f"group {i}", *self._sources(i))
            text = "the grouping factor must have more than 1 sampled level"
            self.frame.problems.fail(counts == 1, text)

    def _sources(self, grouping: int) -> list[str]:
        """Return the roles of the frame's columns that make a grouping factor."""
        variables = self.frame.formula.groupings[grouping].variables
        return [f"group {grouping} {j}" for j in range(len(variables))]

    def shared_statistics(self) -> tuple[str, ...]:
        """Name the statistics that both models give. Two are for a lone grouping factor."""
        formula = self.frame.formula
        names = ["loglik", "singular", "converged"]
        if len(formula.groupings) == 1:
            names.append("ngroups")
            if any(term.effects.intercept for term in formula.random):
                names.append("sd_intercept")
        return tuple(names)

    def sound_parts(self, spare_rows: int) -> Iterator[tuple[Layout, Part]]:
        """Yield the replicates that pass lme4's checks, in parts whose working arrays are small.

        There must be `spare_rows` more observations than any random term has values.
        """
        for part in self.frame.parts():
            layout, (count, p, n) = Layout.of(self.frame.formula, part), part.x.shape
            self._refuse_repeated_effects(layout)
            for names, _, group in layout.terms:
                text = "the grouping factor must have fewer levels than observations"
                part.problems.fail(group.levels + spare_rows > n, text)
                text = "a random term has too many effects for the number of observations"
                part.problems.fail(len(names) * group.levels + spare_rows > n, text)
            sound = np.flatnonzero(part.problems.sound)
            cells = max(search_cells(layout, p), layout.width**2 * n)
            if len(sound) and search_cells(layout, p) > _MOST_CELLS:
                raise FitRefusal(
                    f"The model is too large. Beside the {layout.main.levels} levels of one "
                    f"grouping factor, it has {layout.rest} more random effects."
                )
            step = max(CELLS // cells, 1)
            for start in range(0, len(sound), step):
                picks = sound[start : start + step]
                yield layout, part if len(picks) == count else part.among(picks)

    def _refuse_repeated_effects(self, layout: Layout) -> None:
        effects = [(term.group.place, name) for term in layout.terms for name in term.names]
        for place, name in effects:
            if effects.count((place, name)) > 1:
                grouping = self.frame.formula.groupings[place].name
                raise FitRefusal(
                    f"`{name}` varies by `{grouping}` in two random terms, whose variances no data "
                    "can tell apart. Keep it in one."
                )

    def parameters(self) -> np.ndarray:
        def covariances(fitted: Fitted) -> int:
            return sum(comb(len(effects.names) + 1, 2) for effects in fitted.found.random)

        return super().parameters() + self.gathered(covariances)

    def predictor(
        self, observations: Observations, random: bool = True, allow_new_levels: bool = False
    ) -> np.ndarray:
        """Add each observation's `random` effects, which are 0 for a new level."""
        if "offset" in self.frame.offsets and isinstance(observations, NewObservations):
            raise FitRefusal(
                "For `newdata`, lme4 ignores the argument `offset`. Write offset() in the formula."
            )
        eta, formula = super().predictor(observations), self.frame.formula
        for i, grouping in enumerate(formula.groupings if random else ()):
            levels = observations.groups(f"group {i}", self._sources(i))
            if isinstance(observations, NewObservations) and not allow_new_levels:
                text = f"predict: `{grouping.name}` has a new or missing level"
                observations.problems.fail(~(levels >= 0).all(axis=1), text)
            for place, term in enumerate(formula.random):
                if term.grouping == i:
                    eta += observations.combination(term.effects, self._values(place, levels))
        return eta

    def _values(self, term: int, levels: np.ndarray) -> Coefficients:
        """Return what gives each observation its level's value of one of a term's effects."""
        most = max((part.found.random[term].values.shape[2] for part in self.parts), default=0)
        tables: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(levels), most + 1)))
        for rows, _, found in self.parts:
            names, _, values = found.random[term]
            for j, name in enumerate(names):
                tables[name][rows, : values.shape[2]] = values[:, j]
        places = positions(np.where(levels < 0, np.nan, levels), if_missing=most)
        return lambda name, rows: take(tables[name][rows], places[rows])

    def random_effects(self, what: str) -> dict[str, dict[Any, Any]]:
        formula, failed = self.frame.formula, self.frame.problems.failed
        tables: dict[str, dict[Any, np.ndarray]] = {each.name: {} for each in formula.groupings}
        for rows, _, found in self.parts:
            for term, effects in zip(formula.random, found.random, strict=True):
                table = tables[formula.groupings[term.grouping].name]
                for key, values in _described(effects, what).items():
                    if key not in table:
                        table[key] = np.full(len(failed), np.nan)
                    table[key][rows] = np.where(failed[rows], np.nan, values)
        return {
            name: {key: self.for_user(values) for key, values in table.items()}
            for name, table in tables.items()
        }


@np.errstate(all="ignore")
def _described(effects: Effects, what: str) -> dict[Any, np.ndarray]:
    names, sds = effects.names, np.sqrt(diagonal(effects.covariance))
    if what == "sd":
        return dict(zip(names, sds.T, strict=True))
    return {
        (names[i], names[j]): (effects.covariance[:, i, j] / (sds[:, i] * sds[:, j])).clip(-1, 1)
        for i, j in combinations(range(len(names)), 2)
    }


def search_cells(layout: Layout, p: int) -> int:
    """Return about the size of the largest array that a search needs for one replicate."""
    q, columns = layout.main.width, layout.rest + p + 1
    by_cluster = layout.main.values.stop * (q + columns + layout.parameters)
    return max(by_cluster, (q * columns) ** 2, layout.width**4)


def check_design(name: str, part: Part, aliased: np.ndarray) -> None:
    """Report dropped columns and uneven scales as lme4 does, which passes over 0s and 1s."""
    text = f"{name}: the fixed effects are rank deficient, so columns are dropped"
    part.problems.warn(aliased.any(axis=1), text, FitMessage)
    counted = ~((part.x == 0) | (part.x == 1)).all(axis=2) & ~aliased
    if counted.any():
        sds = np.where(counted, part.x.std(axis=2, ddof=1), 1)
        apart = sds.max(axis=1, initial=1) > 1000 * sds.min(axis=1, initial=1)
        part.problems.warn(apart, f"{name}: some predictors are on very different scales")


def report_effects(
    layout: Layout, factor: np.ndarray, change: np.ndarray, modes: np.ndarray, variance: np.ndarray
) -> tuple[list[Effects], dict[str, Any]]:
    """Undo the standardization `change`, and return each term's effects and their statistics."""
    found, singular = [], np.zeros(len(factor), bool)
    statistics: dict[str, Any] = {"ngroups": layout.main.levels}
    for names, effects, group in layout.terms:
        own = factor[:, effects, effects]
        own = np.where((abs(own) < _ZERO).all(axis=(1, 2), keepdims=True), 0, own)
        own = change[:, effects, effects].mT @ own
        triangular = own if len(names) == 1 else np.linalg.qr(own.mT).R
        singular |= (abs(diagonal(triangular)) < _SINGULAR).any(axis=1)
        first = effects.start - group.effects.start
        values = own @ group.of(modes)[:, first : first + len(names)]
        found.append(Effects(names, inner(own, own) * variance[:, None, None], values))
        if names[0] == "(Intercept)":
            statistics["sd_intercept"] = np.sqrt(found[-1].covariance[:, 0, 0])
    return found, statistics | {"singular": singular}


def report_search(
    name: str, problems: Problems, converged: np.ndarray, flat: np.ndarray, singular: np.ndarray
) -> None:
    problems.warn(~converged, f"{name}: failed to converge")
    problems.warn(converged & flat, f"{name}: the parameters are not uniquely determined")
    problems.warn(singular, f"{name}: boundary (singular) fit", FitMessage)


def starting_factor(layout: Layout, information: np.ndarray) -> np.ndarray:
    """Return a flattened factor with which each random term has a variance of about 1/2.

    `information` is the sum of the weights under which the effects were standardized.
    """
    shares = np.zeros(layout.width)
    for names, effects, group in layout.terms:
        shares[effects] = 0.5 / (len(names) * group.levels)
    return np.sqrt(information[:, None] * np.diag(shares).ravel())
