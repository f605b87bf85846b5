"""Trying a usual mend on the port's code for a moment, to see whether it was the cause."""

import ast
import linecache
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType

from twinsim.compare.causes import NUMPYS_SPREADS
from twinsim.owners import is_users
from twinsim.ports.run.inspection import codes_in

Mend = Callable[[ast.Call], ast.expr]


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def with_ddof(call: ast.Call) -> ast.expr:
    if _called(call) in NUMPYS_SPREADS.split() and "ddof=1" not in map(ast.unparse, call.keywords):
        others = [keyword for keyword in call.keywords if keyword.arg != "ddof"]
        call.keywords = [*others, ast.keyword("ddof", ast.Constant(1))]
    return call


def geometric_plus(offset: int) -> Mend:
    def mend(call: ast.Call) -> ast.expr:
        is_geometric = _called(call) == "geometric" or ast.unparse(call.func).endswith("geom.rvs")
        return ast.BinOp(call, ast.Add(), ast.Constant(offset)) if is_geometric else call

    return mend


class _Mender(ast.NodeTransformer):
    def __init__(self, mend: Mend) -> None:
        self._mend = mend

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return self._mend(node)


def has_source(functions: Sequence[FunctionType]) -> bool:
    return bool(functions) and all(_source(function.__code__) for function in functions)


def could_change(functions: Sequence[FunctionType], mend: Mend) -> bool:
    codes = (function.__code__ for function in functions)
    return not has_source(functions) or any(
        _mended_code(code, mend) != _mended_code(code, lambda call: call) for code in codes
    )


def _source(code: CodeType) -> str:
    linecache.checkcache(code.co_filename)
    is_file = is_users(code.co_filename) and code.co_name != "<module>"
    return "".join(linecache.getlines(code.co_filename)) if is_file else ""


@contextmanager
def mended(functions: Sequence[FunctionType], mend: Mend) -> Iterator[None]:
    """The functions run as if every call in their source had been through `mend`."""
    before = [function.__code__ for function in functions]
    try:
        for function in functions:
            function.__code__ = _mended_code(function.__code__, mend)
        yield
    finally:
        for function, code in zip(functions, before, strict=True):
            function.__code__ = code


def _mended_code(code: CodeType, mend: Mend) -> CodeType:
    try:
        module = ast.fix_missing_locations(_Mender(mend).visit(ast.parse(_source(code))))
        compiled = compile(module, code.co_filename, "exec")
    except SyntaxError:  # The file has been edited since it was loaded.
        return code
    found = [each for each in codes_in(compiled) if _identity(each) == _identity(code)]
    return found[0] if len(found) == 1 else code


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars, code.co_varnames
