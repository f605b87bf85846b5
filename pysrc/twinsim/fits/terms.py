"""The right side of a formula: its operators `+ - * / : ^`, expanded into terms by R's rules.

The reader has a method for each level of precedence, from `+` and `-` down to a single variable.
"""

from collections.abc import Sequence

from twinsim.fits.expressions import Expression, parse
from twinsim.fits.problems import FitRefusal
from twinsim.fits.syntax import COMPARISONS, END, Constant, Operation, Token, number, tokens

Term = frozenset[int]  # positions in the reader's `variables`

# These mean nothing among terms, so parentheses around one hold a variable, such as `(x > 3)`.
_COMPUTING = {*COMPARISONS, "&", "!", "%%", "%/%"}


class TermReader:
    """Reads the right side of `formula`, in which `.` stands for the columns `others`.

    `variables` are in the order in which they first appear. A random effect counts as one, whose
    name is its text with the parentheses.
    """

    def __init__(self, formula: str, others: Sequence[str]) -> None:
        self._formula, self._others = formula, others
        self._rest = list(tokens(formula.split("~")[1]))
        self.variables: list[Expression] = []
        self.intercept = True

    def read(self) -> list[tuple[int, ...]]:
        """Return the terms by their degree, each with its variables in the order of `variables`."""
        terms = self._sum(outermost=True)
        if self._rest:
            raise self._unexpected()
        return sorted((tuple(sorted(term)) for term in terms), key=len)

    def _peek(self, ahead: int = 0) -> Token:
        return self._rest[ahead] if ahead < len(self._rest) else END

    def _take(self, *signs: str) -> str:
        """Remove and return the next token if it is one of these signs, or else return ""."""
        return self._rest.pop(0).text if self._peek().text in signs else ""

    def _sum(self, outermost: bool = False) -> list[Term]:
        terms: list[Term] = []
        sign = "+"
        while sign:
            if not (outermost and self._read_intercept(removed=sign == "-")):
                operand = self._product()
                if sign == "+":
                    terms = _distinct(terms + operand)
                else:
                    terms = [term for term in terms if term not in operand]
            sign = self._take("+", "-")
            if sign == "-" and self.variables and all(each.is_random for each in self.variables):
                # lme4 drops this minus with the random effect, so `- 1` would keep the intercept.
                raise FitRefusal(
                    f"In `{self._formula}`, put the random effect after the term with the minus."
                )
        return terms

    def _read_intercept(self, removed: bool) -> bool:
        """Read a 0 or a 1 that stands alone, with any signs before it, if that comes next."""
        signs = 0
        while self._peek(signs).text in ("+", "-"):
            removed ^= self._peek(signs).text == "-"
            signs += 1
        constant, following = self._peek(signs), self._peek(signs + 1)
        if not _is_zero_or_one(constant) or following.text not in ("+", "-", ""):
            return False
        self.intercept = (number(constant.text) == 1) != removed
        del self._rest[: signs + 1]
        return True

    def _product(self) -> list[Term]:
        left = self._interaction()
        while sign := self._take("*", "/"):
            right = self._interaction()
            if not left:  # R then ignores the right side too.
                continue
            if sign == "*":
                left = _distinct(left + right + _crossed(left, right))
            else:
                left = _distinct(left + _crossed([Term().union(*left)], right))
        return left

    def _interaction(self) -> list[Term]:
        terms = self._signed()
        while self._take(":"):
            terms = _crossed(terms, self._signed())
        return terms

    def _signed(self) -> list[Term]:
        """A minus with nothing to its left removes its operand from no terms, and leaves none."""
        if sign := self._take("+", "-"):
            operand = self._signed()
            return operand if sign == "+" else []
        return self._power()

    def _power(self) -> list[Term]:
        base = terms = self._operand()
        if self._take("^"):
            if self._peek().kind != "number" or number(self._peek().text) < 1:
                raise self._unreadable()
            # A term cannot have more variables than there are.
            for _ in range(int(min(number(self._rest.pop(0).text), len(self.variables))) - 1):
                terms = _crossed(base, terms)
        return terms

    def _operand(self) -> list[Term]:
        if self._peek().text == "." and self._others:
            self._rest.pop(0)
            return [self._term_of(parse(name)) for name in self._others]
        if self._peek().kind == "name":
            text = self._rest.pop(0).text
            if self._take("::"):
                text += "::" + (self._rest.pop(0).text if self._rest else "")
            if self._take("("):
                inside = self._up_to_closing()
                del self._rest[: len(inside) + 1]
                text += f"({' '.join(inside)})"
            return [self._term_of(parse(text))]
        if not self._take("("):
            raise self._unexpected()
        inside = self._up_to_closing()
        if {"|", "||"} & set(outside_parentheses(inside)):
            del self._rest[: len(inside) + 1]
            return [self._random_effect(" ".join(inside))]
        if _is_computed(inside):
            del self._rest[: len(inside) + 1]
            return [self._term_of(parse(" ".join(inside)))]
        terms = self._sum()
        if not self._take(")"):
            raise self._unexpected()
        return terms

    def _up_to_closing(self) -> list[str]:
        """Look ahead at the tokens before the parenthesis that closes the one just taken."""
        texts, depth = [token.text for token in self._rest], 1
        for end, text in enumerate(texts):
            depth += {"(": 1, ")": -1}.get(text, 0)
            if not depth:
                return texts[:end]
        raise FitRefusal("The formula has a parenthesis that is never closed.")

    def _random_effect(self, text: str) -> Term:
        effect = Expression(f"({text})", Constant(text), is_random=True)
        if any(each.name == effect.name for each in self.variables):
            raise FitRefusal(f"`{self._formula}` has the random effect `{effect.name}` twice.")
        return self._term_of(effect)

    def _term_of(self, variable: Expression) -> Term:
        names = [each.name for each in self.variables]
        if variable.name in names:
            return Term([names.index(variable.name)])
        self.variables.append(variable)
        return Term([len(names)])

    def _unreadable(self) -> FitRefusal:
        return FitRefusal(f"`{self._formula}` cannot be read as a formula.")

    def _unexpected(self) -> FitRefusal:
        token = self._peek()
        if _is_zero_or_one(token):
            return FitRefusal(
                f"In `{self._formula}`, 0 and 1 must stand alone, outside any parentheses."
            )
        if token.kind in ("end", "name") or token.text in "*/:^()":
            return self._unreadable()
        mends = {"%in%": "Write a/b for nesting.", "|": "Write (1 | group), in parentheses."}
        mend = mends.get(token.text, "Arithmetic and comparisons go inside I().")
        return FitRefusal(f"`{token.text}` is not supported among a formula's terms. {mend}")


def _is_computed(texts: list[str]) -> bool:
    """Tell whether the last operation among these tokens is one that computes a column."""
    if not _COMPUTING & set(outside_parentheses(texts)):
        return False
    tree = parse(" ".join(texts)).tree
    return isinstance(tree, Operation) and tree.sign in _COMPUTING


def _is_zero_or_one(token: Token) -> bool:
    return token.kind == "number" and number(token.text) in (0, 1)


def _distinct(terms: list[Term]) -> list[Term]:
    return list(dict.fromkeys(terms))


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct([first | second for first in left for second in right])


def outside_parentheses(texts: Sequence[str]) -> list[str]:
    """Return the tokens, with "" in place of the parentheses and of all that is inside them."""
    found, depth = [], 0
    for text in texts:
        depth += text == "("
        found.append("" if depth else text)
        depth -= text == ")"
    return found
