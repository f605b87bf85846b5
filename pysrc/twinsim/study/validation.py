"""Slips in a study that can be found before it runs."""

from dataclasses import replace
from pathlib import Path

from twinsim.config.labels import check_before_run
from twinsim.engine import Design, Scenario
from twinsim.engine.functions import Function, from_python
from twinsim.errors import InputError, nearest
from twinsim.files import read_code
from twinsim.measures import MEASURES
from twinsim.names import python_name
from twinsim.study.binding import Twins
from twinsim.study.definition import FRAMES
from twinsim.study.measures import check_measures

_WHO_GETS = {
    "data": "Define the data with `@study.data`, or `draw` in R.",
    "reps": "Only functions marked `vectorized=True` get it.",
    "rng": "Only Python's setup, data and methods get it.",
}


def validate(twins: Twins) -> None:
    """Raise one clear error if a function asks for something that nothing supplies."""
    _check_args_are_taken(twins)
    for design in (twins.trial_designs() | twins.fit_designs()).values():
        _check_design(design)
    for language in twins.languages:
        _check_design(twins.design(language))
    for role in ("truth", "exact"):  # R's are compared with Python's
        if role in twins.code.python_roles and (twin := twins.code.in_r(role)):
            design = twins.design("python")
            _check_design(replace(design, roles=design.roles | {role: twin}))
    check_measures(twins)
    _check_measure_spellings(twins)
    check_before_run(twins.source.name, twins.config, twins.method_names)
    for routine in twins.config.routines:
        found = {
            twins.config.r: twins.code.in_r(routine.function),
            twins.config.python: twins.code.port(routine.function),
        }
        for file, function in found.items():
            if not function:
                problem = f"names `{routine.function}`, which {Path(str(file)).name} lacks."
                raise twins.error("routines", problem)
    for extra in (twins.code.study.figures | twins.code.study.findings).values():
        _check_arguments(from_python(*extra), [*FRAMES, "labels"])


def _check_args_are_taken(twins: Twins) -> None:
    config = twins.config
    for key, name in config.named_functions().items():
        options = config.draw if key == "draw" else config.methods[name]
        if not (options and options.args and (functions := twins.functions_named(name))):
            continue
        taken = {python_name(each) for function in functions for each in function.sources}
        for argument in options.args:
            if python_name(argument) not in taken:
                hint = nearest(argument, functions[0].arguments)
                problem = f"names `{argument}`, which is no argument of {functions[0].place}."
                raise twins.error(f"{key}.args", f"{problem} {hint}")


def _check_measure_spellings(twins: Twins) -> None:
    """Which measures exist is known only after a run, but a near miss can be told before."""
    config = twins.config
    if config.simdesign:  # Its names are pasted together as it runs.
        return
    code = "".join(read_code(Path(file)) for file in (config.python, config.r) if file)
    known = [*MEASURES, *config.derived, *config.measures]
    for key, name in config.wanted_measures().items():
        hint = nearest(name, known)
        if name not in known and code and name not in code and hint.startswith("Did"):
            raise twins.error(key, f"needs the measure `{name}`. {hint}")


def _check_design(design: Design) -> None:
    config, roles = design.config, design.roles
    names = [*config.columns, *config.params]
    if "setup" in roles:
        _check_arguments(roles["setup"], names, may_draw=True)
        names = list(Scenario(design, config.scenarios[0]).values)
    for source in config.truths.values():
        if isinstance(source, str) and source not in names:
            raise InputError(
                f"`studies.{design.name}.truth` in the config names `{source}`, which is no grid "
                f"value or param. {nearest(source, names)}"
            )
    data = ["data"] if "draw" in roles else []
    further_names = {"draw": [], "truth": data, "exact": ["method", "target", *config.tuning]}
    for role, further in further_names.items():
        if role in roles:
            _check_arguments(roles[role], [*names, *further], may_draw=role == "draw")
    for variant in design.variants:
        function = variant.function
        _check_arguments(function, [*names, *data, *variant.tuning], may_draw=True)
        for name in variant.tuning:
            if not function.takes_value(name):
                raise InputError(
                    f"The config varies `{name}` for {function.place}, which has no such "
                    f"argument. {nearest(name, function.arguments)}"
                )
    _check_derived(design, [*names, *config.tuning])


def _check_derived(design: Design, known: list[str]) -> None:
    for name, derived in design.config.derived.items():
        key = f"`studies.{design.name}.derived.{name}`"
        if name in MEASURES:
            raise InputError(f"{key} has the name of a built-in measure. Rename it.")
        if not isinstance(derived.times, str):
            continue
        if derived.times not in known:
            raise InputError(
                f"{key} is times `{derived.times}`, which nothing supplies. "
                f"{nearest(derived.times, known)}"
            )
        for factor in design.config.column_values().get(derived.times, []):
            if not isinstance(factor, int | float):
                raise InputError(
                    f"{key} is times `{derived.times}`, which must be a number in every scenario, "
                    f"but has the value {factor!r}."
                )


def _check_arguments(function: Function, values: list[str], may_draw: bool = False) -> None:
    supplied = list(values)
    if may_draw and function.language == "python":
        supplied.append("rng")
    if function.vectorized:
        supplied.append("reps")
    for name in function.lacks(supplied):
        mend = _WHO_GETS.get(name) or (
            "Add it to `grid` or `params`, or say under `args` what supplies it. "
            + nearest(name, supplied)
        )
        problem = f"{function.place} asks for `{name}`, which nothing supplies."
        raise InputError(f"{problem} {mend}{function.advice}")
