"""Refusing a misspelt measure, which would otherwise go unchecked or never stop a run."""

from collections.abc import Iterable

from twinsim.engine import Design
from twinsim.errors import InputError, nearest
from twinsim.measures import MEASURES
from twinsim.results.rows import Row

_MEASURE_MEANT = {
    "size": "rejection",
    "power": "rejection",
    "reject": "rejection",
    "covered": "coverage",
}
_HINTS = {"squared_bias": "It needs a vector estimand that does not depend on the data."}


def check_measure_names(design: Design, given: set[str], exact_names: set[str]) -> None:
    """Check the names in the config, and those that `exact` used, against the `given` measures."""
    for key, name in design.config.wanted_measures().items():
        if name not in given:
            meant = _MEASURE_MEANT.get(name, name)
            hint = _HINTS.get(name) or nearest(meant, sorted(given))
            raise InputError(
                f"In the config of `{design.name}`, `{key}` needs the measure `{name}`, which no "
                f"method gives. {hint}"
            )
    known = {*given, *MEASURES, *design.config.measures}
    if unknown := exact_names - known:
        name = min(unknown)
        raise InputError(
            f"{design.roles['exact'].place} gives `{name}`, which is no measure. "
            f"{nearest(name, sorted(known))}"
        )


def check_has_targets(design: Design, summary: Iterable[Row]) -> None:
    """Refuse `target` in `x` or `facet` if the study has only one."""
    config = design.config
    if config.plots_by_target and len({row["target"] for row in summary}) < 2:
        raise InputError(
            f"In the config of `{design.name}`, `{'x' if config.x == 'target' else 'facet'}` has "
            "`target`, but the study has only one. To make a target of each component of a vector, "
            "set `per_component: true`."
        )


def unknown_target(target: str, given: Iterable[str]) -> str:
    """Return the rest of an error's sentence, which starts with the key that names `target`."""
    hint = nearest(target, list(filter(None, given))) or "Remove `target`."
    return f"has `{target}`, which no method gives. {hint}"
