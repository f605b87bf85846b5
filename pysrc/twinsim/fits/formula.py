"""An R formula: its response, its terms, and the variables that have another role."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from twinsim.errors import InputError
from twinsim.fits.expressions import Expression, parse, quoted
from twinsim.fits.terms import TermReader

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
    """Read the formula of a model that allows these of the `ROLES`."""
    if not isinstance(text, str) or text.count("~") != 1 or not all(text.strip().split("~")):
        raise InputError(f'The formula must be text such as "y ~ x + arm", not {text!r:.60}.')
    if not hasattr(data, "keys"):
        raise InputError(
            f"`data` must be a data frame or a dict of arrays, not a {type(data).__name__}."
        )
    others: tuple[str, ...] = ()
    if "." in text:
        in_response = parse(text.split("~")[0]).columns_in(data)
        others = tuple(quoted(str(name)) for name in data if name not in in_response)
    formula = _parse(text, others)
    for role in formula.roles:
        if role not in roles:
            what, model = ("A random effect", "lmer") if role == "|" else (f"{role}()", "coxph")
            raise InputError(f"{what}, in `{text}`, belongs in fits.{model}.")
    return formula


@lru_cache(maxsize=256)
def _parse(text: str, others: tuple[str, ...]) -> Formula:
    response, reader = parse(text.split("~")[0]), TermReader(text, others)
    terms, variables = reader.read(), reader.variables
    roles: dict[str, list[Expression]] = {}
    kept = []  # the positions of the variables that have no role
    for position, variable in enumerate(variables):
        if variable.name == response.name and (position,) in terms:
            raise InputError(f"`{text}` has its response on both sides.")
        if role := _role(variable):
            _check_stands_alone(text, variable, [term for term in terms if position in term])
            roles.setdefault(role, []).extend(_arguments(variable))
        else:
            kept.append(position)
    terms = [term for term in terms if term[0] in kept]
    if "strata" in roles or "cluster" in roles:
        # R writes the formula anew from its other terms, so `a:b + b` becomes `b + b:a`. For
        # cluster() it does so before it drops incomplete rows, and forgets variables in no term.
        in_terms = [position for term in terms for position in term]
        kept = list(dict.fromkeys(in_terms if "cluster" in roles else in_terms + kept))
    return Formula(
        response,
        variables=tuple(variables[position] for position in kept),
        terms=tuple(tuple(sorted(map(kept.index, term))) for term in terms),
        intercept=reader.intercept,
        roles=roles,
    )


def _role(variable: Expression) -> str:
    if variable.is_grouping:
        return "|"
    return variable.function if variable.function in ROLES else ""


def _check_stands_alone(text: str, variable: Expression, its_terms: list[tuple[int, ...]]) -> None:
    if not its_terms:
        raise InputError(
            f"In `{text}`, `{variable.name}` cannot be removed or subtracted with a minus."
        )
    if any(len(term) > 1 for term in its_terms):
        raise InputError(f"An interaction with `{variable.name}`, in `{text}`, is not supported.")


def _arguments(variable: Expression) -> list[Expression]:
    if variable.is_grouping:
        return [parse(variable.name.removeprefix("|"))]
    arguments = variable.arguments()
    if len(arguments) > 1 and variable.function != "strata":
        raise InputError(f"`{variable.name}` must have one argument.")
    return arguments
