"""The values from theory that stand beside a scenario's measures."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine import Scenario, Totals, Variant, rescalings
from twinsim.engine.functions import Function
from twinsim.errors import InputError
from twinsim.measures import PAIRED, complete_exact
from twinsim.names import difference_name

_FIRST_MOMENTS = {"mean", "bias", "relative_bias"}
_SECOND_MOMENTS = {"mse", "rmse", "variance", "empirical_se", "precision_gain", "squared_bias"}


class Exact(NamedTuple):
    """What theory says of one method and target."""

    values: dict[str, float]  # by measure
    given: set[str]  # The study's `exact` gave these measures, and the others follow from them.
    infinite_variance: set[str]  # These measures have no valid standard error.


class ExactValues:
    """Calls the study's `exact` once for each method and target of a scenario."""

    def __init__(self, scenario: Scenario, totals: Totals) -> None:
        self._scenario = scenario
        self._totals = totals
        self._known: dict[tuple[str, str], Exact] = {}  # by label and target
        #: Every name that `exact` has used so far, of which some may be misspelt.
        self.names: set[str] = set()

    def of(self, variant: Variant, target: str) -> Exact:
        """Return all that follows from theory, with the paired and the derived measures."""
        own = self._of_one_method(variant, target)
        exact = Exact(dict(own.values), own.given, set(own.infinite_variance))
        design = self._scenario.design
        for other in self._scenario.variants:
            if other.label == design.reference and other is not variant:
                self._add_paired(exact, variant, other, target)
        for name, base, factor in rescalings(design.config, self._scenario.values | variant.tuning):
            if base in exact.values:
                exact.values.setdefault(name, exact.values[base] * factor)
            if base in exact.infinite_variance:
                exact.infinite_variance.add(name)
        return exact

    def _of_one_method(self, variant: Variant, target: str) -> Exact:
        if known := self._known.get((variant.label, target)):
            return known
        function = self._scenario.design.roles.get("exact")
        given = given_exact(self._scenario, function, variant, target) if function else {}
        infinite = set(given.pop("infinite_variance", ()))
        self.names |= infinite | set(given)
        # A tail that is too heavy for one moment is too heavy for that and all higher moments.
        if infinite & _FIRST_MOMENTS:
            infinite |= _FIRST_MOMENTS | _SECOND_MOMENTS
        if infinite & _SECOND_MOMENTS:
            infinite |= _SECOND_MOMENTS

        truth = self._scenario.truths.get(target)
        constant_truth = float(truth) if truth is not None and truth.ndim == 0 else None
        truth_varies = "error" in self._totals.methods[variant.label].tallies.get(target, {})
        exact = Exact(complete_exact(given, constant_truth, truth_varies), set(given), infinite)
        self._known[variant.label, target] = exact
        return exact

    def _add_paired(self, exact: Exact, variant: Variant, reference: Variant, target: str) -> None:
        theirs = self._of_one_method(reference, target)
        # Paired measures use only shared replicates, which changes what they estimate.
        has_gaps = self._has_gaps(variant, target) or self._has_gaps(reference, target)
        if not has_gaps and "mse" in exact.values and "mse" in theirs.values:
            exact.values.setdefault("mse_difference", exact.values["mse"] - theirs.values["mse"])
        if "mse" in exact.infinite_variance | theirs.infinite_variance:
            exact.infinite_variance.update(PAIRED)
        infinite = exact.infinite_variance | theirs.infinite_variance
        exact.infinite_variance.update(map(difference_name, infinite))

    def _has_gaps(self, variant: Variant, target: str) -> bool:
        failed = self._totals.methods[variant.label].count("failed")
        return bool(failed or self._totals.undefined(variant.label, target))


def given_exact(
    scenario: Scenario, exact: Function, variant: Variant, target: str
) -> dict[str, Any]:
    """Call `exact` for one method and target.

    The result has a number for each measure, and perhaps a list of names as `infinite_variance`.
    """
    returned = scenario.call_once("exact", values_for(exact, scenario, variant, target), exact)
    if names := getattr(returned, "names", ()):  # It is a named vector from R.
        returned = dict(zip(names, returned, strict=True))
    if returned is None or (isinstance(returned, list | float) and not np.isfinite(returned).any()):
        return {}
    if not isinstance(returned, Mapping):
        raise InputError(f"{exact.place} must return a dict of measures and values, or None.")
    is_by_target = any(isinstance(part, Mapping) for part in returned.values())
    if is_by_target:
        returned = returned.get(target) or {}
    try:
        return _as_numbers(returned)
    except (TypeError, ValueError):
        raise InputError(
            f"{exact.place} must give one number per measure, not {returned}."
        ) from None


def _as_numbers(returned: Mapping[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in returned.items():
        if value is None or (isinstance(value, float) and math.isnan(value)):
            continue
        if name == "infinite_variance":
            given[name] = np.atleast_1d(value).tolist()
        else:
            given[name] = float(np.asarray(value).item())
    return given


def values_for(
    function: Function | None, scenario: Scenario, variant: Variant, target: str
) -> dict[str, Any]:
    """Return the values that `exact` or a measure may ask for.

    A tuning value that this method lacks is None, unless the function has a default for it.
    """
    required = function.lacks([]) if function else []
    untuned = {name: None for name in scenario.design.config.tuning if name in required}
    return scenario.values | untuned | variant.tuning | {"method": variant.method, "target": target}
