"""The families and links of generalized linear models.

Links hold their values away from the ends of their range just where R's do. Under separation those
limits, and even the rounding of 1 - mu, decide the result.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import nearest
from twinsim.fits.algebra import EPSILON, log_sums
from twinsim.fits.problems import FitRefusal

Pair = tuple[np.ndarray, np.ndarray]


class Link(NamedTuple):
    of_mean: Callable[[np.ndarray], np.ndarray]
    inverse: Callable[[np.ndarray], Pair]  # the mean, and its slope
    to_probability: bool = False
    positive: bool = False  # whether the linear predictor must be

    @property
    def name(self) -> str:
        return next(name for name, link in _LINKS.items() if link is self)

    def __reduce__(self) -> tuple[Any, ...]:
        """A fit holds its link, whose functions can be pickled only by the link's name."""
        return _link_named, (self.name,)


def _link_named(name: str) -> Link:
    return _LINKS[name]


def _logistic(eta: np.ndarray) -> Pair:
    odds = np.exp(eta)
    far = abs(eta) > 30  # R's limit
    any_far = np.count_nonzero(far)
    if any_far:
        odds[far] = np.where(eta[far] > 0, 1 / EPSILON, EPSILON)
    total = 1 + odds
    mu = odds / total
    total *= total
    slope = np.divide(odds, total, out=odds)  # In place, since this is the innermost loop.
    if any_far:
        slope[far] = EPSILON
    return mu, slope


def _probit(mu: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri  # Loading SciPy takes as long as 10,000 fits.

    return ndtri(mu)


def _normal(eta: np.ndarray) -> Pair:
    from scipy.special import ndtr

    limit, density = -_probit(np.array(EPSILON)), np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi)
    return ndtr(eta.clip(-limit, limit)), np.maximum(density, EPSILON)


def _cauchit(mu: np.ndarray) -> np.ndarray:
    return np.sign(mu - 0.5) / np.tan(np.pi * np.minimum(mu, 1 - mu))


def _cauchy(eta: np.ndarray) -> Pair:
    tail = np.maximum(np.arctan(1 / abs(eta)) / np.pi, EPSILON)
    mu = np.where(eta > 0, 0.5 - tail + 0.5, tail)  # R rounds twice, which shows under separation.
    return mu, np.maximum(1 / (np.pi * (1 + eta * eta)), EPSILON)


def _gumbel(eta: np.ndarray) -> Pair:
    rate = np.exp(np.minimum(eta, 700))
    return (-np.expm1(-rate)).clip(EPSILON, 1 - EPSILON), np.maximum(rate * np.exp(-rate), EPSILON)


def _exponential(eta: np.ndarray) -> Pair:
    mu = np.maximum(np.exp(eta), EPSILON)
    return mu, mu


_LINKS = {
    "logit": Link(lambda mu: np.log(mu / (1 - mu)), _logistic, to_probability=True),
    "probit": Link(_probit, _normal, to_probability=True),
    "cauchit": Link(_cauchit, _cauchy, to_probability=True),
    "cloglog": Link(lambda mu: np.log(-np.log(1 - mu)), _gumbel, to_probability=True),
    "log": Link(np.log, _exponential),
    "identity": Link(np.copy, lambda eta: (eta.copy(), np.ones(eta.shape))),
    "inverse": Link(np.reciprocal, lambda eta: (1 / eta, -1 / (eta * eta))),
    "sqrt": Link(np.sqrt, lambda eta: (eta * eta, 2 * eta), positive=True),
}


class Family(NamedTuple):
    name: str  # without "quasi"
    links: tuple[str, ...]  # the default first
    variance: Callable[[np.ndarray], Any]
    deviance: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of each y from its mean
    means: tuple[float, float]  # an open interval
    dispersed: bool = True  # whether the dispersion is estimated

    @property
    def full_name(self) -> str:
        return next(name for name, family in _FAMILIES.items() if family is self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _family_named, (self.full_name,)

    def total_deviance(
        self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray | None, binary: bool
    ) -> np.ndarray:
        """Sum each replicate's deviance. `binary` outcomes are 0 or 1, and have no weights."""
        if binary:
            return -2 * log_sums(abs(mu - (1 - y)))  # mu where y is 1, and 1 - mu where it is 0
        each = self.deviance(y, mu)
        return each.sum(axis=1) if weights is None else np.vecdot(each, weights)

    def starting_means(self, y: np.ndarray, trials: np.ndarray | None) -> np.ndarray:
        """Return R's first guess: means that are close to the data, and that every link takes."""
        if self.name == "binomial":
            return (y + 0.5) / 2 if trials is None else (trials * y + 0.5) / (trials + 1)
        return y + 0.1 if self.name == "poisson" else y


def _family_named(name: str) -> Family:
    return _FAMILIES[name]


def _log_ratio(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """Compute y log(y / mu), which is 0 where y is."""
    return y * np.log(np.where(y == 0, 1, y / mu))


_BINOMIAL = Family(
    "binomial",
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    lambda mu: mu * (1 - mu),
    lambda y, mu: 2 * (_log_ratio(y, mu) + _log_ratio(1 - y, 1 - mu)),
    (0, 1),
)
_POISSON = Family(
    "poisson",
    ("log", "identity", "sqrt"),
    lambda mu: mu,
    lambda y, mu: 2 * (_log_ratio(y, mu) - (y - mu)),
    (0, np.inf),
)
_FAMILIES = {
    "gaussian": Family(
        "gaussian",
        ("identity", "log", "inverse"),
        lambda mu: 1,
        lambda y, mu: (y - mu) ** 2,
        (-np.inf, np.inf),
    ),
    "binomial": _BINOMIAL._replace(dispersed=False),
    "quasibinomial": _BINOMIAL,
    "poisson": _POISSON._replace(dispersed=False),
    "quasipoisson": _POISSON,
    "Gamma": Family(
        "Gamma",
        ("inverse", "log", "identity"),
        lambda mu: mu * mu,
        lambda y, mu: -2 * (np.log(y / mu) - (y - mu) / mu),
        (0, np.inf),
    ),
}
# A family's name, and the link in `binomial(probit)` or `binomial(link="probit")`.
_CALL = re.compile(r"""([\w.]+)(?:\((?:link=)?["']?([^"']*)["']?\))?""")


def can_stray(family: Family, link: Link) -> bool:
    """Tell whether some linear predictors give a mean that the family does not allow."""
    if link is _LINKS["log"]:
        return family.name == "binomial"
    return family.name != "gaussian" and not link.to_probability


def choose(family: str, link: str | None) -> tuple[Family, Link]:
    """Look up the family and link. The link may also be written as in R: `Gamma(link = "log")`."""
    call = _CALL.fullmatch(family.replace(" ", "")) if isinstance(family, str) else None
    if not call:
        raise FitRefusal(f'`family` must be a name such as "binomial", not {family!r:.60}.')
    name, link_in_call = call.groups()
    if name == "gamma":
        name = "Gamma"
    if name not in _FAMILIES:
        raise FitRefusal(f"The family `{name}` is not supported. {nearest(name, _FAMILIES)}")
    if link and link_in_call and link != link_in_call:
        raise FitRefusal(f"Two links are given: `{link_in_call}` and `{link}`.")
    links = _FAMILIES[name].links
    link = link or link_in_call or links[0]
    if link not in links:
        raise FitRefusal(f"The {name} family has no link `{link}`. {nearest(str(link), links)}")
    return _FAMILIES[name], _LINKS[link]
