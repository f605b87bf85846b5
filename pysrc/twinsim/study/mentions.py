"""The words in a study's code that could name a result.

A method may return a number only in rare replicates, which no trial meets. Its name is then still
written in the method, so a trial does not take such a name for a slip.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from twinsim.engine.functions import Function, PythonFunction
from twinsim.study.r_functions import RFunction


def mentioned_in(functions: Iterable[Function]) -> set[str]:
    """Return the strings and keywords in these functions, and in the helpers that they name."""
    words: set[str] = set()
    for function in dict.fromkeys(functions):
        if isinstance(function, RFunction):
            script = function.script
            words.update(script.session.call("mentioned_in", script.path, function.name))
        elif isinstance(function, PythonFunction):
            words.update(_words_in(function.function, set()))
    return words


def _words_in(function: Callable[..., Any], seen: set[CodeType]) -> Iterator[str]:
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or function.__code__ in seen:
        return
    seen.add(function.__code__)
    parts = list(_parts(function.__code__))
    yield from (part for part in parts if isinstance(part, str))
    names = [name for part in parts if isinstance(part, CodeType) for name in part.co_names]
    helpers = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell's variable has no value yet.
            helpers.append(cell.cell_contents)
    for helper in helpers:
        if inspect.isfunction(helper):
            yield from _words_in(helper, seen)


def _parts(constant: Any) -> Iterator[Any]:
    """Yield a constant and all that it holds. A function's code is one, with its own constants."""
    yield constant
    inner = constant.co_consts if isinstance(constant, CodeType) else constant
    for part in inner if isinstance(inner, tuple | frozenset) else ():
        yield from _parts(part)
