"""From the text of an R formula to its terms. The library formulaic expands the operators."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from twinsim.errors import InputError
from twinsim.fits.columns import label
from twinsim.fits.expressions import Expression, number, parse, quoted, tokens

# Calls that give their arguments a role, and no coefficient. `|` is a random intercept.
ROLES = ("offset", "strata", "cluster", "|")


@dataclass(frozen=True)
class Formula:
    response: Expression
    # Even those in no term, since R drops the rows where they are missing.
    variables: tuple[Expression, ...]
    terms: tuple[tuple[int, ...], ...]  # positions in `variables`, in R's order
    intercept: bool
    roles: dict[str, list[Expression]]

    @property
    def is_cox(self) -> bool:
        return self.response.function == "Surv"


def read_formula(text: str, data: Any, roles: tuple[str, ...]) -> Formula:
    if not isinstance(text, str) or text.count("~") != 1 or not all(text.strip().split("~")):
        raise InputError(f'The formula must be text such as "y ~ x + arm", not {text!r:.60}.')
    if not hasattr(data, "keys"):
        raise InputError(
            f"`data` must be a data frame or a dict of arrays, not a {type(data).__name__}."
        )
    others: tuple[str, ...] = ()
    if "." in text:
        taken = parse(text.split("~")[0]).columns_in(data)
        others = tuple(quoted(str(name)) for name in data if name not in taken)
    formula = _parse(text, others)
    for role in formula.roles.keys() - set(roles):
        what, model = ("A random effect", "lmer") if role == "|" else (f"{role}()", "coxph")
        raise InputError(f"{what}, in `{text}`, belongs in fits.{model}.")
    return formula


@lru_cache(maxsize=256)
def _parse(text: str, others: tuple[str, ...]) -> Formula:
    left, right = text.split("~")
    response, variables = parse(left), dict[str, Expression]()
    skeleton = _skeleton(list(tokens(right)), others, variables)
    expressions = list(variables.values())
    # Elsewhere than in the outermost sum, R and formulaic read these numbers differently.
    outermost = skeleton
    while "(" in outermost:
        outermost = re.sub(r"\([^()]*\)", "v", outermost)
    summands = re.split(r" ?[-+] ", outermost)
    if len(re.findall(r"(?<!\^ )\b[01]\b", skeleton)) > summands.count("0") + summands.count("1"):
        raise InputError(f"In `{text}`, 0 and 1 must stand alone, outside any parentheses.")
    if expressions and _role(expressions[0]) == "|" and re.match(r"[( ]*v0[) ]* -", skeleton):
        # lme4 drops this minus along with the random effect, so `- 1` would keep the intercept.
        raise InputError(f"In `{text}`, put the random effect after the term with the minus.")
    terms, intercept = _expand(skeleton, text)
    marked = {i for i, each in enumerate(expressions) if _role(each)}
    for i in marked - {i for term in terms for i in term}:
        name = expressions[i].name
        raise InputError(f"In `{text}`, `{name}` cannot be removed or subtracted with a minus.")
    roles: dict[str, list[Expression]] = {}
    for term in terms:
        each = expressions[term[0]]
        if len(term) > 1 and marked & set(term):
            name = expressions[min(marked & set(term))].name
            raise InputError(f"An interaction with `{name}`, in `{text}`, is not supported.")
        if len(term) == 1 and each.name == response.name:
            raise InputError(f"`{text}` has its response on both sides.")
        if role := _role(each):
            roles.setdefault(role, []).extend(_arguments(each))
    terms = [term for term in terms if term[0] not in marked]
    kept = [i for i in range(len(expressions)) if i not in marked]
    if roles.keys() & {"strata", "cluster"}:
        # R writes the formula anew from its other terms, so `a:b + b` becomes `b + b:a`.
        in_terms = [i for term in terms for i in term]
        kept = list(dict.fromkeys(in_terms if "cluster" in roles else in_terms + kept))
    plain = tuple(tuple(sorted(map(kept.index, term))) for term in terms)
    return Formula(response, tuple(expressions[i] for i in kept), plain, intercept, roles)


def _role(variable: Expression) -> str:
    if variable.name.startswith("|"):
        return "|"
    return variable.function if variable.function in ROLES else ""


def _arguments(variable: Expression) -> list[Expression]:
    if _role(variable) == "|":
        return [parse(variable.name[1:])]
    arguments = variable.arguments()
    if len(arguments) > 1 and variable.function != "strata":
        raise InputError(f"`{variable.name}` must have one argument.")
    return arguments


def _skeleton(
    rest: list[tuple[str, str]], others: tuple[str, ...], variables: dict[str, Expression]
) -> str:
    """The formula with `v0`, `v1` and so on for its variables, which formulaic takes for Python."""

    def placeholder(variable: Expression) -> str:
        variables.setdefault(variable.name, variable)
        return f"v{list(variables).index(variable.name)}"

    pieces = []
    while rest:
        kind, token = rest.pop(0)
        if token == "." and others:
            pieces.append(f"({' + '.join(placeholder(parse(name)) for name in others)})")
        elif kind == "name":
            if rest and rest[0][1] == "(":
                token += f"{rest.pop(0)[1]}{' '.join(word for _, word in _enclosed(rest))})"
            pieces.append(placeholder(parse(token)))
        elif token == "(":
            inner = _enclosed(rest)
            if group := _grouping(inner):
                pieces.append(placeholder(Expression(f"|{group.name}", group.tree)))
            else:
                pieces.append(f"({_skeleton(inner, others, variables)})")
        elif kind == "number" and (number(token) in (0, 1) or pieces[-1:] == ["^"]):
            pieces.append(label(number(token)))
        elif token in "+-*/:^":
            pieces.append(token)
        else:
            mends = {"%in%": "Write a/b for nesting.", "|": "Write (1 | group), in parentheses."}
            mend = mends.get(token, "Arithmetic and comparisons go inside I().")
            raise InputError(f"`{token}` is not supported among a formula's terms. {mend}")
    return " ".join(pieces)


def _enclosed(rest: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Removes all up to the parenthesis that closes an open one, and returns what is between."""
    depth = 1
    for end, (_, token) in enumerate(rest):
        depth += (token == "(") - (token == ")")
        if not depth:
            inner, rest[:] = rest[:end], rest[end + 1 :]
            return inner
    raise InputError("The formula has a parenthesis that is never closed.")


def _grouping(inner: list[tuple[str, str]]) -> Expression | None:
    """The grouping variable, if these tokens are a random effect."""
    text = " ".join(token for _, token in inner)
    if "|" not in text.split("(")[0]:
        return None
    if not (found := re.fullmatch(r"1 \| (`[^`]+`|[\w.]+(?: \([^()]*\))?)", text)):
        raise InputError(
            f"The random effect `({text})` is not supported: only an intercept for one grouping "
            "variable is, as in (1 | cluster), and no slope, nesting or interaction."
        )
    return parse(found[1])


def _expand(skeleton: str, text: str) -> tuple[list[tuple[int, ...]], bool]:
    # Loading formulaic takes as long as 20,000 fits, and a plain sum has nothing to expand.
    if re.fullmatch(r"v\d+( \+ v\d+)*", skeleton):
        return [(int(i),) for i in dict.fromkeys(re.findall(r"\d+", skeleton))], True
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        expanded: Any = DefaultFormulaParser().get_terms(skeleton).root
    except (FormulaicError, TypeError):
        raise InputError(f"`{text}` cannot be read as a formula.") from None
    terms = [[factor.expr for factor in term.factors] for term in expanded]
    # R orders terms by their degree, and the variables of each as they first appear.
    numbered = [tuple(sorted(int(name[1:]) for name in term)) for term in terms if term != ["1"]]
    return sorted(numbered, key=len), ["1"] in terms
