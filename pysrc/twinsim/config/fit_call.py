"""The R call in a method's `fit`, read off its text. Nothing is run, and no R is needed."""

from dataclasses import dataclass
from itertools import pairwise

from twinsim import r_tokens
from twinsim.config.section import KeyProblem

# The package of each function that a call may use without naming it. lmerTest's `lmer` is lme4's,
# with p-values.
HOMES = {
    **dict.fromkeys(("coxph", "survreg", "Surv", "strata", "cluster", "frailty"), "survival"),
    **dict.fromkeys(("ns", "bs"), "splines"),
    **dict.fromkeys(("glmer", "glmer.nb", "lmerControl", "glmerControl"), "lme4"),
    **dict.fromkeys(("glm.nb", "rlm", "polr"), "MASS"),
    "lmer": "lmerTest",
}
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_EXAMPLE = '"lm(y ~ x)"'

Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Call:
    package: str  # or "" if the text names none
    function: str
    by_position: tuple[Tokens, ...]
    by_name: dict[str, Tokens]
    tokens: Tokens

    @property
    def called(self) -> list[str]:
        """Every function that it calls by name, itself included."""
        pairs = pairwise(self.tokens)
        return list(dict.fromkeys(n for n, after in pairs if after == "(" and n[0].isalpha()))

    @property
    def names(self) -> list[str]:
        """Every word that may be a column of the data."""
        found = r_tokens.tokens(" ".join(self.tokens))
        return list(dict.fromkeys(each.text.strip("`") for each in found if each.kind == "name"))

    @property
    def packages(self) -> list[str]:
        named = [name for name, after in pairwise(self.tokens) if after in ("::", ":::")]
        homes = [HOMES[name] for name in self.called if name in HOMES]
        return list(dict.fromkeys([*named, *homes]))


def read_call(text: str) -> Call:
    """Read one call, or raise an error about the key `fit`."""
    call = as_call(tuple(token.text for token in r_tokens.tokens(text)))
    if not call:
        raise KeyProblem("fit", f"must be one R call, such as {_EXAMPLE}, but is {text!r:.200}")
    if "data" in call.by_name:
        raise KeyProblem("fit", "has `data`, which is what `draw` returns. Leave that argument out")
    if not call.by_position and not call.by_name:
        raise KeyProblem("fit", f"has no formula. Write it as in {_EXAMPLE}")
    return call


def as_call(tokens: Tokens) -> Call | None:
    """Return None unless the tokens are `name(...)` or `package::name(...)`, and nothing more."""
    has_package = tokens[1:2] == ("::",)
    rest = tokens[2:] if has_package else tokens
    if len(rest) < 3 or not rest[0][0].isalpha() or (rest[1], rest[-1]) != ("(", ")"):
        return None
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in rest[2:-1]:
        depth += _DEPTHS.get(token, 0)
        if depth < 0:
            return None
        if depth == 0 and token == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    if depth:
        return None
    by_position = tuple(tuple(each) for each in arguments if each and each[1:2] != ["="])
    by_name = {each[0].strip("`\"'"): tuple(each[2:]) for each in arguments if each[1:2] == ["="]}
    return Call(tokens[0] if has_package else "", rest[0], by_position, by_name, tokens)
