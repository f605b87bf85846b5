"""Columns and params that change nothing, as `Delta` does beside an argument `delta=0`."""

from collections.abc import Iterable

from twinsim.engine.functions import Function, from_python
from twinsim.errors import nearest
from twinsim.names import python_name
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures

_SHORTEST_WORD = 3  # Names of one or two letters often differ in case alone, as `n` and `N` do.


def unused_names(twins: Twins) -> list[str]:
    """Return a warning for each name of the config that misses the argument it was meant for."""
    config = twins.config
    if config.simdesign or not twins.languages:  # A script's functions take a whole `condition`.
        return []
    functions = _functions(twins)
    supplied = [*config.columns, *config.params, *config.tuning]
    left_alone = _left_at_default(functions, supplied)
    used_by_config = {derived.times for derived in config.derived.values()}
    used_by_config |= set(config.truths.values())
    used_by_config |= {name for method in config.methods.values() for name in method.only}
    remarks = []
    for name in (*config.columns, *config.params):
        kind = "column" if name in config.columns else "param"
        subject = f"In `{twins.source.name}`, the {kind} `{name}`"
        is_used = name in used_by_config or any(f.takes_value(name) for f in functions)
        for argument, function in left_alone:
            is_alike = _letters(argument) == _letters(name) and len(name) >= _SHORTEST_WORD
            if is_used and is_alike and name not in function.arguments:
                remarks.append(
                    f"{subject} does not set `{argument}`, which keeps its default in "
                    f"{function.place}. If they are one thing, spell them alike."
                )
        hint = nearest(name, [argument for argument, _ in left_alone])
        is_near = hint.startswith("Did")
        if not is_used and (is_near or kind == "column" or not _figures_get_params(twins)):
            mend = hint if is_near else "Add it to a function's arguments, or remove it."
            remarks.append(f"{subject} has no effect, since no function asks for it. {mend}")
    return remarks


def _functions(twins: Twins) -> list[Function]:
    """Return each function that gets the values of scenarios."""
    found = [each.function for each in further_measures(twins)]
    for design in map(twins.design, twins.languages):
        found += [*design.roles.values(), *(variant.function for variant in design.variants)]
    found += [twins.code.in_r("truth"), twins.code.in_r("exact")]
    return [function for function in dict.fromkeys(found) if function]


def _left_at_default(
    functions: Iterable[Function], supplied: Iterable[str]
) -> list[tuple[str, Function]]:
    names = set(map(python_name, supplied))
    return [
        (argument, function)
        for function in functions
        for argument, has_default in function.arguments.items()
        if has_default and python_name(argument) not in names and argument not in function.sources
    ]


def _letters(name: str) -> str:
    return python_name(name).replace("_", "").lower()


def _figures_get_params(twins: Twins) -> bool:
    """Figures and findings can read params from the table `scenarios`."""
    study = twins.code.study
    own = [*study.figures.values(), *study.findings.values()]
    return any(from_python(*each).asks_for("scenarios") for each in own)
