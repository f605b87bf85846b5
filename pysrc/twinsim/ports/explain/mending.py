"""Trying a usual mend on Python code for a moment, to see whether it removes a disagreement."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import NamedTuple

from twinsim.ports.run.inspection import syntax_tree, words_of
from twinsim.reachable import codes_in

MAD_CONSTANT = 1.4826  # as R's mad() rounds it
DIVISOR = "a variance that divides by n (R's var and sd divide by n-1)"
MAD = f"R's mad() multiplies by {MAD_CONSTANT}"

_SPREADS = ("var", "std", "nanvar", "nanstd", "zscore")
_MEDIANS = ("median", "nanmedian", "median_abs_deviation")
_POSITIONS = (
    *("argmax", "argmin", "nanargmax", "nanargmin", "argsort", "argwhere", "flatnonzero"),
    *("index", "idxmax", "idxmin"),
)

Rewrite = Callable[[ast.Call], ast.expr]


class Mend(NamedTuple):
    """`rewrite` is applied to each call of one of `names`. If that helps, `cause` says why."""

    cause: str
    names: tuple[str, ...]
    rewrite: Rewrite


def _called(node: ast.expr) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _with_keyword(call: ast.Call, name: str, value: float | bool) -> ast.Call:
    others = [keyword for keyword in call.keywords if keyword.arg != name]
    if f"{name}={value}" not in map(ast.unparse, call.keywords):
        call.keywords = [*others, ast.keyword(name, ast.Constant(value))]
    return call


def _with_ddof(call: ast.Call) -> ast.expr:
    return _with_keyword(call, "ddof", 1)


def _with_mad_constant(call: ast.Call) -> ast.expr:
    if _called(call) == "median_abs_deviation":
        return _with_keyword(call, "scale", 1 / MAD_CONSTANT)
    if call.args and _called(call.args[0]) in ("abs", "absolute", "fabs"):
        return ast.BinOp(call, ast.Mult(), ast.Constant(MAD_CONSTANT))
    return call


def _plus(offset: int) -> Rewrite:
    return lambda call: ast.BinOp(call, ast.Add(), ast.Constant(offset))


def _geometric_plus(offset: int) -> Rewrite:
    def rewrite(call: ast.Call) -> ast.expr:
        is_geometric = ast.unparse(call.func).endswith(("geometric", "geom.rvs"))
        return _plus(offset)(call) if is_geometric else call

    return rewrite


_GEOMETRIC = (
    "an offset of 1 in each geometric draw (R's rgeom counts failures from 0, "
    "NumPy's geometric counts trials from 1)"
)
_MENDS = (
    Mend(f"{DIVISOR}: the two agree once Python's var or std gets ddof=1", _SPREADS, _with_ddof),
    Mend(f"{MAD}: the two agree once Python does too", _MEDIANS, _with_mad_constant),
    Mend("R's indices start at 1: the two agree once Python's get 1 added", _POSITIONS, _plus(1)),
    Mend(_GEOMETRIC, ("geometric", "rvs"), _geometric_plus(-1)),
    Mend(_GEOMETRIC, ("geometric", "rvs"), _geometric_plus(1)),
    Mend(
        "R samples without replacement and Python with it: the two agree once choice gets "
        "replace=False",
        ("choice",),
        lambda call: _with_keyword(call, "replace", False),
    ),
)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, mend: Mend) -> None:
        self._mend = mend

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return self._mend.rewrite(node) if _called(node) in self._mend.names else node


def tested_cause(functions: Sequence[FunctionType], agrees: Callable[[], bool]) -> str:
    """Return the cause of the first mend with which the code `agrees`, or "" if there is none."""
    for mend in _MENDS:
        concerned = [each for each in functions if not words_of([each]).isdisjoint(mend.names)]
        codes = [_rewritten(function.__code__, mend) for function in concerned]
        if codes != [function.__code__ for function in concerned]:
            with _running_as(concerned, codes):
                if agrees():
                    return mend.cause
    return ""


@contextmanager
def _running_as(functions: Sequence[FunctionType], codes: list[CodeType]) -> Iterator[None]:
    before = [function.__code__ for function in functions]
    try:
        for function, code in zip(functions, codes, strict=True):
            function.__code__ = code
        yield
    finally:
        for function, code in zip(functions, before, strict=True):
            function.__code__ = code


def _rewritten(code: CodeType, mend: Mend) -> CodeType:
    """The code as it is, if its source cannot be read or no longer holds it."""
    if (tree := syntax_tree(code)) is None:
        return code
    module = ast.fix_missing_locations(_Rewriter(mend).visit(tree))
    compiled = compile(module, code.co_filename, "exec")
    found = [each for each in codes_in(compiled) if _identity(each) == _identity(code)]
    return found[0] if len(found) == 1 else code


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars, code.co_varnames
