"""The arguments of a routine: read from the command line, and fitted to both signatures."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from twinsim.errors import InputError, nearest
from twinsim.names import python_name

GENERATOR_NAMES = ("rng", "random_state", "generator")
_NOT_WORDS = {"TRUE", "FALSE", "True", "False", "NULL", "None", "NA", "nan", "Inf", "inf"}


def parse_arguments(items: Iterable[str]) -> dict[str, Any]:
    """From `NAME=JSON`. A bare word is a string, since the shell removes its quotes."""
    arguments = {}
    for item in items:
        name, equals, text = item.partition("=")
        if not (name and equals):
            raise InputError(f"--args: `{item}` is not NAME=JSON, such as n=20 or 'x=[1, 2.5]'.")
        if name in arguments:
            raise InputError(f"--args: `{name}` is given twice.")
        try:
            arguments[name] = json.loads(text)
        except json.JSONDecodeError:
            if text in _NOT_WORDS or not re.fullmatch(r"[^\W\d][\w./-]*", text):
                raise InputError(
                    f"--args: the value of `{name}`, {text}, is not JSON. Write it like 0.5, "
                    'true, null, Infinity, "text" or [1, 2, null], in the shell\'s quotes.'
                ) from None
            arguments[name] = text
    return arguments


def as_data(value: Any) -> Any:
    """Lists of numbers become float arrays, with NaN for None; lists of rows become matrices."""
    if isinstance(value, Mapping):
        return {key: as_data(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    present = [item for item in value if item is not None]
    if value and all(isinstance(item, bool) for item in value):
        return np.array(value)
    if all(isinstance(item, int | float | np.number) for item in present):
        return np.array(value, float)
    if all(isinstance(item, str) for item in present):
        return np.array(value, str if len(present) == len(value) else object)
    items = [as_data(item) for item in value]
    kinds = {(x.shape, x.dtype.kind) if isinstance(x, np.ndarray) else None for x in items}
    return np.stack(items) if len(kinds) == 1 and None not in kinds else items


def for_r(args: Mapping[str, Any], formals: Mapping[str, bool], where: str) -> dict[str, Any]:
    names = {python_name(name): name for name in formals if name != "..."}
    for name in args:
        if python_name(name) not in names and "..." not in formals:
            raise InputError(f"{where} has no argument `{name}`. {nearest(name, names.values())}")
    return {
        name if name in formals else names.get(python_name(name), name): as_data(value)
        for name, value in args.items()
    }


def for_python(
    args: Mapping[str, Any], function: Callable[..., Any], where: str
) -> tuple[dict[str, Any], str | None]:
    """The keyword arguments, and the name under which the port takes a generator, if it does."""
    parameters = inspect.signature(function).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    given = {python_name(name): as_data(value) for name, value in args.items()}
    generator = next((x for x in GENERATOR_NAMES if x in named and x not in given), None)
    for name in given:
        if name not in named and not takes_any:
            others = (other for other in named if other != generator)
            raise InputError(f"{where} has no argument `{name}`. {nearest(name, others)}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given and name != generator:
            raise InputError(
                f"{where} needs the argument `{name}`. Give it a value, as in --args {name}=10. "
                "(The argument for the random generator must be named `rng`.)"
            )
    return given, generator
