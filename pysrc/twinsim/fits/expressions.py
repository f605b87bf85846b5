"""R expressions over columns, such as `log(dose + 1)`: their names in R, and their values.

Python's parser reads them, once R's tokens are swapped for Python's of the same precedence. The
tree is walked here, so nothing but the functions of `vocabulary` can be called.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from twinsim import r_tokens
from twinsim.errors import nearest
from twinsim.fits import vocabulary
from twinsim.fits.columns import Column, label
from twinsim.fits.problems import FitRefusal, Problems

_SPACED = {"+", "-", "*", "<", ">", "<=", ">=", "==", "!=", "&", "|", "=", "%in%"}
_IN_PYTHON = {"^": "**", "&": "and", "|": "or", "!": "not", ":": "@", "%in%": "in"}
_CONSTANTS = {"TRUE": True, "FALSE": False, "NA": np.nan, "Inf": np.inf}
_UNLESS_COLUMNS = {"T": True, "F": False, "pi": np.pi}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: vocabulary.power,
}
_COMPARISONS = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_LOOSER_THAN_IN = (ast.Add, ast.Sub, ast.Mult, ast.Div)
_signature = cache(inspect.signature)


class Token(NamedTuple):
    kind: str  # "number", "name", "text" or "sign"
    text: str


@dataclass(frozen=True)
class Expression:
    name: str  # as R writes it in the name of a coefficient
    tree: ast.expr  # with R's names
    is_random: bool = False  # whether this is a random effect, of which only the name counts

    @property
    def function(self) -> str:
        """The outermost function, if this is a call."""
        called = getattr(self.tree, "func", None)
        return called.id if isinstance(called, ast.Name) else ""

    @cached_property
    def _variables(self) -> list[str]:
        nodes = list(ast.walk(self.tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
        return [name for name in names if name not in _CONSTANTS]

    def columns_in(self, data: Any) -> list[str]:
        """Return the names of the columns that this uses, and refuse one that the data lack."""
        for name in self._variables:
            if name not in data and name not in _UNLESS_COLUMNS:
                hint = nearest(name, map(str, data))
                raise FitRefusal(f"The data have no column `{name}`. {hint}")
        return [name for name in self._variables if name in data]

    def arguments(self) -> list["Expression"]:
        """Return those of a call that gives them a role, such as `Surv(time, status)`."""
        assert isinstance(self.tree, ast.Call)
        named = {each.arg: each.value for each in self.tree.keywords}
        trees = list(self.tree.args)
        if self.function == "Surv":
            trees = [named.pop("time"), *trees] if "time" in named else trees
            trees += [named.pop(key) for key in ("time2", "event") if key in named]
        if named or not trees:
            raise FitRefusal(f"`{self.name}` must have columns as its arguments, and no options.")
        return [Expression(self.name, tree) for tree in trees]


def tokens(text: str) -> Iterator[Token]:
    """Yield the tokens, with the quotes that R would print."""
    for kind, token, _ in r_tokens.tokens(text):
        if kind == "text" and "\\" in token:
            raise FitRefusal(f"The backslash in {token} is not supported in a formula.")
        if kind == "text":
            token = f'"{token[1:-1]}"'
        elif kind == "name":
            token = quoted(token.strip("`"))
        yield Token(kind, "^" if token == "**" else token)


def number(token: str) -> int | float:
    """Read one of R's numbers, which is an integer only if it ends in L."""
    value = float(token.removesuffix("L"))
    return int(value) if token.endswith("L") and value.is_integer() else value


def quoted(name: str) -> str:
    """Put a name between backticks if R would need them."""
    return name if re.fullmatch(r"(?![\d_]|\.\d)[\w.]+", name) else f"`{name}`"


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    pieces = list(tokens(text))
    return Expression(_as_r_prints(pieces), _tree(pieces, text))


def _as_r_prints(pieces: list[Token]) -> str:
    name, after_operand = "", False
    for kind, token in pieces:
        if kind == "number":
            name += label(number(token))
        elif token in _SPACED and after_operand:
            name += f" {token} "
        else:
            name += ", " if token == "," else token
        after_operand = kind != "sign" or token == ")"
    return name


def _tree(pieces: list[Token], text: str) -> ast.expr:
    python = []
    names: dict[str, str] = {}  # R's names, by stand-ins that Python's parser accepts
    for kind, token in pieces:
        if kind == "name":
            stand_in = f"_{len(names)}"
            names[stand_in] = token.strip("`")
            python.append(stand_in)
        elif kind == "text":
            python.append(repr(token[1:-1]))
        elif kind == "number":
            python.append(repr(number(token)))
        elif token in {*_SPACED, *_IN_PYTHON, *"(),/"}:
            python.append(_IN_PYTHON.get(token, token))
        else:
            raise FitRefusal(f"`{token}`, in `{text}`, is not supported. Compute a column instead.")
    try:
        tree = ast.parse(" ".join(python), mode="eval").body
    except SyntaxError:
        raise FitRefusal(f"`{text}` cannot be read as an R expression.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.keyword):
            node.arg = names.get(node.arg or "")
    return tree


@dataclass
class Evaluation:
    """Computes an expression, as a Column, a Matrix, a constant or a list of constants."""

    expression: Expression
    columns: dict[str, Column]
    problems: Problems

    def of(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.columns.get(name) or (_CONSTANTS | _UNLESS_COLUMNS)[name]
            case ast.Constant(value=value):
                return value
            case ast.BinOp(left=left, op=ast.MatMult(), right=right):
                # In R, `:` binds tighter than `*` and `/`, but Python's `@` does not.
                if not any(isinstance(side, ast.BinOp) for side in (left, right)):
                    return vocabulary.sequence(self.of(left), self.of(right))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return vocabulary.compute(_ARITHMETIC[type(op)], self.of(left), self.of(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return vocabulary.compare(np.equal, self.of(operand), 0)
            case ast.UnaryOp(op=op, operand=operand):
                sign = np.negative if isinstance(op, ast.USub) else np.positive
                return vocabulary.compute(sign, self.of(operand))
            case ast.BoolOp(op=op, values=values):
                join = vocabulary.both if isinstance(op, ast.And) else vocabulary.either
                return reduce(join, map(self.of, values))
            case ast.Compare(left=left, ops=[ast.In()], comparators=[right]):
                # In R, %in% binds tighter than arithmetic, but for `:` and `^`.
                is_loose = isinstance(getattr(right, "op", None), _LOOSER_THAN_IN)
                if not (isinstance(left, ast.BinOp) or is_loose):
                    return vocabulary.among(self.of(left), self.of(right))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return vocabulary.compare(_COMPARISONS[type(op)], self.of(left), self.of(right))
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
        raise FitRefusal(f"`{self.expression.name}` is not supported. Compute a column instead.")

    def _call(self, name: str, node: ast.Call) -> Any:
        if name not in vocabulary.FUNCTIONS:
            raise FitRefusal(
                f"`{name}()`, in `{self.expression.name}`, is not supported here. Compute a column "
                f"instead, or use one of R's {', '.join(sorted(vocabulary.FUNCTIONS))}."
            )
        function = vocabulary.FUNCTIONS[name]
        given = [self.of(each) for each in node.args]
        named = {(each.arg or "").replace(".", "_"): self.of(each.value) for each in node.keywords}
        signature = _signature(function)
        if "problems" in signature.parameters:  # The function may warn of a replicate, or fail it.
            named["problems"] = self.problems
        try:
            signature.bind(*given, **named)
        except TypeError as error:
            raise FitRefusal(f"`{self.expression.name}` is not supported: {error}.") from None
        return function(*given, **named)
