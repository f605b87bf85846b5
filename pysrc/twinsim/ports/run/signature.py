"""Fitting the arguments of a check to the signature of the port."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinsim.errors import InputError, nearest
from twinsim.names import python_name
from twinsim.ports.failures import NeedsOptions
from twinsim.ports.seeds import is_seed_name

GENERATOR_NAMES = ("rng", "random_state", "generator")


@dataclass(frozen=True)
class Binding:
    """How to call a port. `names` gives its name for each argument of the check."""

    names: Mapping[str, str]
    positional: tuple[str, ...] = ()  # its names of those that cannot go by keyword
    generator: str | None = None  # the argument that gets a generator
    seed: str | None = None  # the argument that gets a whole number to make one from
    generator_is_optional: bool = False  # That argument has a default.


def _may_take_generator(parameter: inspect.Parameter) -> bool:
    """A default such as the `(25, 75)` of SciPy's `iqr` shows that `rng` means something else."""
    default = parameter.default
    is_seed = isinstance(default, int | np.integer) and not isinstance(default, bool)
    is_generator = type(default).__module__.startswith(("numpy.random", "twinsim."))
    return is_seed or is_generator or any(default is x for x in (parameter.empty, None, np.random))


def bind_arguments(
    function: Callable[..., Any], given: Iterable[str], rename: Mapping[str, str], where: str
) -> Binding:
    renamed = {python_name(old): new for old, new in rename.items()}
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Compiled functions need not have a signature.
        names = {name: python_name(name) for name in given}
        return Binding(names, tuple(names.values()))
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    kinds = {p.kind for p in parameters}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds
    names = {}
    for name in given:
        usual, other = python_name(name), renamed.get(python_name(name))
        # One name may be both an argument's and an output's, and be meant for the output.
        names[name] = other if other and (other in named or usual not in named) else usual
    if len(set(names.values())) < len(names):
        raise InputError(f"Two arguments have one name in Python: {', '.join(names)}.")
    free = [name for name in named if name not in names.values()]
    by_default = (x for x in free if isinstance(named[x].default, np.random.Generator))
    by_name = (x for x in GENERATOR_NAMES if x in free and _may_take_generator(named[x]))
    generator = next(itertools.chain(by_name, by_default), None)
    # R's seed needs no counterpart, since the port gets R's draws.
    names = {k: x for k, x in names.items() if x in named or not is_seed_name(k) or takes_any}
    needed = [x for x in free if named[x].default is named[x].empty and x != generator]
    seed = next(filter(is_seed_name, needed), None)
    unknown = [name for name in names.values() if name not in named]
    lacking = [name for name in needed if name != seed]
    # As in a call by position, R's unknown arguments may be the port's first free ones.
    places = [x for x in free if x not in (generator, seed)]
    in_order = {"rename": dict(zip(unknown, places, strict=False))} if lacking else {}
    if unknown and not (takes_any or inspect.Parameter.VAR_POSITIONAL in kinds):
        raise NeedsOptions(
            f"{where} has no argument `{unknown[0]}`. "
            f"{nearest(unknown[0], (name for name in free if name != generator))} "
            f"Give Python's name with --rename {unknown[0]}=NAME, or give it to R alone with "
            "--r-arg.",
            in_order,
        )
    if lacking:
        advice = "(The argument for the random generator must be named `rng`.)"
        if unknown:
            advice = f"If it is R's `{unknown[0]}`, add --rename {unknown[0]}={lacking[0]}."
        raise NeedsOptions(
            f"{where} needs the argument `{lacking[0]}`. Give it a value, as in "
            f"--args {lacking[0]}=10. {advice}",
            in_order,
        )
    spills = inspect.Parameter.VAR_POSITIONAL in kinds and unknown
    by_place: set[object] = {inspect.Parameter.POSITIONAL_ONLY}
    by_place |= {inspect.Parameter.POSITIONAL_OR_KEYWORD} if spills else set()
    passed = {*names.values(), generator, seed}
    positional = [x for x, p in named.items() if p.kind in by_place and x in passed]
    is_optional = generator is not None and named[generator].default is not inspect.Parameter.empty
    return Binding(names, (*positional, *(unknown if spills else ())), generator, seed, is_optional)
