"""The words in a study's code that could name a result.

A method may return a number only in rare replicates, which no trial meets. Its name is then still
written in the method, so a trial does not take such a name for a slip.
"""

from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from twinsim.engine.functions import Function, PythonFunction
from twinsim.owners import is_users_definition
from twinsim.reachable import reachable
from twinsim.study.r_functions import RFunction


def mentioned_in(functions: Iterable[Function]) -> set[str]:
    """Return the strings and keywords in these functions, and in the helpers that they name."""
    words: set[str] = set()
    for function in dict.fromkeys(functions):
        if isinstance(function, RFunction):
            script = function.script
            words.update(script.session.call("mentioned_in", script.path, function.name))
        elif isinstance(function, PythonFunction):
            words.update(_strings_in(function.function))
    return words


def _strings_in(function: Callable[..., Any]) -> Iterator[str]:
    for value in reachable([function]):
        if isinstance(value, FunctionType) and is_users_definition(value):
            yield from (part for part in _parts(value.__code__) if isinstance(part, str))


def _parts(constant: Any) -> Iterator[Any]:
    """Yield a constant and all that it holds. A function's code is one, with its own constants."""
    yield constant
    inner = constant.co_consts if isinstance(constant, CodeType) else constant
    for part in inner if isinstance(inner, tuple | frozenset) else ():
        yield from _parts(part)
