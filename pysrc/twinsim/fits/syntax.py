"""R's grammar for expressions: tokens, the tree that they form, and how R prints them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from twinsim import r_tokens
from twinsim.fits.columns import label
from twinsim.fits.problems import FitRefusal

COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
# An operator with a higher number takes its operands first, so `a * b %% c` is `a * (b %% c)`.
_BETWEEN = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
    **dict.fromkeys(("%in%", "%%", "%/%"), 7),
    ":": 8,
    "^": 10,
}
_BEFORE = {"!": 3, "+": 9, "-": 9}
_SIGNS = {*_BETWEEN, *_BEFORE, "(", ")", ",", "=", "::"}
_SPACED = {*COMPARISONS, "+", "-", "*", "&", "|", "=", "%in%"}


class Token(NamedTuple):
    kind: str  # "number", "name", "text" or "sign"
    text: str


END = Token("end", "")


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Constant:
    value: str | int | float


@dataclass(frozen=True)
class Operation:
    sign: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]  # those without a name
    named: dict[str, "Node"]
    package: str = ""  # what stands before `::`


Node = Name | Constant | Operation | Call


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and all that are below it."""
    yield node
    if isinstance(node, Operation):
        for operand in node.operands:
            yield from walk(operand)
    elif isinstance(node, Call):
        for argument in (*node.arguments, *node.named.values()):
            yield from walk(argument)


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


def as_r_prints(text: str) -> str:
    """Return an expression with R's spacing and spelling, as in the name of a coefficient."""
    printed, after_operand = "", False
    for kind, token in tokens(text):
        if kind == "number":
            printed += label(number(token))
        elif token in _SPACED and after_operand:
            printed += f" {token} "
        else:
            printed += ", " if token == "," else token
        after_operand = kind != "sign" or token == ")"
    return printed


class TreeReader:
    """Reads the text of one expression."""

    def __init__(self, text: str) -> None:
        self._text, self._rest = text, list(tokens(text))

    def read(self) -> Node:
        for kind, token in self._rest:
            if kind not in ("name", "number", "text") and token not in _SIGNS:
                raise FitRefusal(
                    f"`{token}`, in `{self._text}`, is not supported. Compute a column instead."
                )
        tree = self._expression()
        self._expect(END.text)
        return tree

    def _peek(self, ahead: int = 0) -> Token:
        return self._rest[ahead] if ahead < len(self._rest) else END

    def _next(self) -> Token:
        return self._rest.pop(0) if self._rest else END

    def _expect(self, sign: str) -> None:
        if self._next().text != sign:
            raise self._unreadable()

    def _expression(self, above: int = 0) -> Node:
        """Read on for as long as the operators have a precedence above this one."""
        left = self._operand()
        while (precedence := _BETWEEN.get(self._peek().text, 0)) > above:
            sign = self._next().text
            # Only `^` groups from the right, and comparisons cannot be chained.
            right = self._expression(precedence - 1 if sign == "^" else precedence)
            if sign in COMPARISONS and self._peek().text in COMPARISONS:
                raise self._unreadable()
            left = Operation(sign, (left, right))
        return left

    def _operand(self) -> Node:
        kind, token = self._next()
        if kind == "number":
            return Constant(number(token))
        if kind == "text":
            return Constant(token[1:-1])
        if kind == "name":
            return self._name_or_call(token.strip("`"))
        if token in _BEFORE:
            return Operation(token, (self._expression(_BEFORE[token]),))
        if token != "(":
            raise self._unreadable()
        inside = self._expression()
        self._expect(")")
        return inside

    def _name_or_call(self, name: str) -> Node:
        package = ""
        if self._peek().text == "::" and self._peek(1).kind == "name":
            self._next()
            package, name = name, self._next().text.strip("`")
        elif self._peek().text != "(":
            return Name(name)
        self._expect("(")
        arguments: list[Node] = []
        named: dict[str, Node] = {}
        while self._peek().text != ")":
            if arguments or named:
                self._expect(",")
            key = self._peek().text.strip("`")
            if self._peek().kind == "name" and self._peek(1).text == "=" and key not in named:
                del self._rest[:2]
                named[key] = self._expression()
            else:
                arguments.append(self._expression())
        self._next()
        return Call(name, tuple(arguments), named, package)

    def _unreadable(self) -> FitRefusal:
        return FitRefusal(f"`{self._text}` cannot be read as an R expression.")
