"""An R formula: its response, its terms, and the variables that have another role."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from twinsim.fits.expressions import Expression, parse
from twinsim.fits.problems import FitRefusal
from twinsim.fits.syntax import Operation, quoted, tokens
from twinsim.fits.terms import TermReader, outside_parentheses

# Calls that give their arguments a role, and no coefficient. `|` is a random effect.
ROLES = ("offset", "strata", "cluster", "|")


class Grouping(NamedTuple):
    """A grouping factor, whose levels are the combinations of its variables' values."""

    name: str
    variables: tuple[Expression, ...]


class RandomTerm(NamedTuple):
    """Effects that vary together between the levels of a grouping factor."""

    effects: "Formula"
    grouping: int  # a position in the formula's `groupings`


@dataclass(frozen=True)
class Formula:
    response: Expression
    # Even those in no term, since R drops the rows where they are missing.
    variables: tuple[Expression, ...]
    terms: tuple[tuple[int, ...], ...]  # positions in `variables`, in R's order
    intercept: bool
    roles: dict[str, list[Expression]]
    random: tuple[RandomTerm, ...] = ()
    groupings: tuple[Grouping, ...] = ()

    @property
    def is_cox(self) -> bool:
        return self.response.function == "Surv"


def check_data(data: Any, argument: str) -> None:
    if not hasattr(data, "keys"):
        raise FitRefusal(
            f"`{argument}` must be a data frame or a dict of arrays, not a {type(data).__name__}."
        )


def read_formula(text: str, data: Any, roles: tuple[str, ...]) -> Formula:
    """Read the formula of a model that allows these of the `ROLES`."""
    if not isinstance(text, str) or text.count("~") != 1 or not all(text.strip().split("~")):
        raise FitRefusal(f'The formula must be text such as "y ~ x + arm", not {text!r:.60}.')
    check_data(data, "data")
    others: tuple[str, ...] = ()
    if "." in text:
        in_response = parse(text.split("~")[0]).columns_in(data)
        others = tuple(quoted(str(name)) for name in data if name not in in_response)
    formula = _parse(text, others)
    for role in formula.roles:
        if role not in roles:
            what, model = (
                ("A random effect", "lmer or glmer") if role == "|" else (f"{role}()", "coxph")
            )
            raise FitRefusal(f"{what}, in `{text}`, belongs in fits.{model}.")
    return formula


@lru_cache(maxsize=256)
def _parse(text: str, others: tuple[str, ...]) -> Formula:
    response, reader = parse(text.split("~")[0]), TermReader(text, others)
    terms, variables = reader.read(), reader.variables
    roles: dict[str, list[Expression]] = {}
    kept = []  # the positions of the variables that have no role
    for position, variable in enumerate(variables):
        if variable.name == response.name and (position,) in terms:
            raise FitRefusal(f"`{text}` has its response on both sides.")
        if role := _role(variable):
            _check_stands_alone(text, variable, [term for term in terms if position in term])
            roles.setdefault(role, []).extend(_arguments(variable))
        else:
            kept.append(position)
    terms = [term for term in terms if term[0] in kept]
    if "strata" in roles or "cluster" in roles:
        # R writes the formula anew from its other terms, so `a:b + b` becomes `b + b:a`. For
        # cluster() it does so before it drops incomplete rows, and forgets variables in no term.
        _refuse_bare_operations(text, variables)
        in_terms = [position for term in terms for position in term]
        kept = list(dict.fromkeys(in_terms if "cluster" in roles else in_terms + kept))
    random, groupings = _random_terms(response, roles.get("|", []))
    slopes = [variable for term in random for variable in term.effects.variables]
    by_name = {each.name: each for each in [*(variables[position] for position in kept), *slopes]}
    return Formula(
        response,
        variables=tuple(by_name.values()),
        terms=tuple(tuple(sorted(map(kept.index, term))) for term in terms),
        intercept=reader.intercept,
        roles=roles,
        random=random,
        groupings=groupings,
    )


def _refuse_bare_operations(text: str, variables: list[Expression]) -> None:
    """R loses the parentheses when it writes a formula anew: `a + (b > 0)` becomes `a + b > 0`."""
    for variable in variables:
        if isinstance(variable.tree, Operation):
            raise FitRefusal(
                f"Beside strata() or cluster(), R misreads `({variable.name})` in `{text}`. "
                f"Write I({variable.name})."
            )


def _random_terms(
    response: Expression, written: list[Expression]
) -> tuple[tuple[RandomTerm, ...], tuple[Grouping, ...]]:
    """Expand `||` and nesting as lme4 does, and list each grouping factor once."""
    terms = []
    groupings: dict[frozenset[str], Grouping] = {}
    for effect in written:
        texts = [token.text for token in tokens(effect.name)][1:-1]
        outside = outside_parentheses(texts)
        bars = [place for place, text in enumerate(outside) if text in ("|", "||")]
        left, bar, right = texts[: bars[0]], texts[bars[0]], texts[bars[0] + 1 :]
        if len(bars) > 1 or not left or not right or "." in texts:
            raise FitRefusal(f"`{effect.name}` cannot be read as a random effect.")
        for grouping in _groupings(effect, right):
            key = frozenset(variable.name for variable in grouping.variables)
            groupings.setdefault(key, grouping)
            place = list(groupings).index(key)
            terms += [RandomTerm(each, place) for each in _effects(response, left, bar == "||")]
    return tuple(terms), tuple(groupings.values())


def _effects(response: Expression, texts: list[str], independent: bool) -> list[Formula]:
    """Read what stands before a bar. With `||`, each of its terms varies by itself."""
    text = " ".join(texts)
    whole = _parse(f"{response.name} ~ {text}", ())
    if whole.roles or not (whole.terms or whole.intercept):
        raise FitRefusal(f"`{text}` is not supported before the bar of a random effect.")
    if not independent:
        return [whole]
    labels = [":".join(whole.variables[i].name for i in term) for term in whole.terms]
    parts = ["1"] * whole.intercept + [f"0 + {label}" for label in labels]
    return [_parse(f"{response.name} ~ {part}", ()) for part in parts]


def _groupings(effect: Expression, texts: list[str]) -> list[Grouping]:
    """Read what stands after a bar. lme4 names the factors of `a/b` as `a` and `b:a`."""
    reader = TermReader("~" + " ".join(texts), ())
    terms = reader.read()
    outside = outside_parentheses(texts)
    has_other_signs = {"+", "-", "*", "^"} & set(outside if len(terms) == 1 else texts)
    if has_other_signs or not terms or any(map(_role, reader.variables)):
        raise FitRefusal(
            f"The random effect `{effect.name}` is not supported. After the bar, write a grouping "
            "variable, or several joined by `/` or `:`."
        )
    order = -1 if "/" in outside else 1
    found = [tuple(reader.variables[i] for i in term[::order]) for term in terms]
    return [Grouping(":".join(variable.name for variable in each), each) for each in found]


def _role(variable: Expression) -> str:
    if variable.is_random:
        return "|"
    return variable.function if variable.function in ROLES else ""


def _check_stands_alone(text: str, variable: Expression, its_terms: list[tuple[int, ...]]) -> None:
    if not its_terms:
        raise FitRefusal(
            f"In `{text}`, `{variable.name}` cannot be removed or subtracted with a minus."
        )
    if any(len(term) > 1 for term in its_terms):
        raise FitRefusal(f"An interaction with `{variable.name}`, in `{text}`, is not supported.")


def _arguments(variable: Expression) -> list[Expression]:
    if variable.is_random:
        return [variable]
    arguments = variable.arguments()
    if len(arguments) > 1 and variable.function != "strata":
        raise FitRefusal(f"`{variable.name}` must have one argument.")
    return arguments
