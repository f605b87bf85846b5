"""What a method's `fit` means: as arguments of `twinsim.fits`, and as a function in R."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from twinsim.compare.equality import TOLERANCE
from twinsim.config import MethodConfig, StudyConfig
from twinsim.config.fit_call import HOMES, Call, Tokens, as_call, read_call


class RefusedError(Exception):
    """`twinsim.fits` cannot run a call, which is left to R. The message says why."""


class _Model(NamedTuple):
    packages: tuple[str, ...]  # that a call may name
    arguments: tuple[str, ...]  # by R's names, beside the formula and those of `_COMMON`
    tolerance: float = TOLERANCE


_COMMON = ("subset", "weights")
_EXPRESSIONS = ("formula", "subset", "weights", "offset", "cluster")  # `fits` takes them as text.
_MODELS = {
    "lm": _Model(("stats",), ("offset",)),
    "glm": _Model(("stats",), ("family", "offset", "epsilon", "maxit")),
    "coxph": _Model(("survival",), ("ties", "robust", "cluster", "eps", "iter.max", "timefix")),
    "lmer": _Model(("lme4", "lmerTest"), ("REML", "offset"), 1e-4),
    "glmer": _Model(("lme4",), ("family", "offset"), 1e-3),
}


def call_of(method: MethodConfig) -> Call:
    return read_call(str(method.fit))


def tolerance_of(method: MethodConfig) -> float:
    model = _MODELS.get(call_of(method).function)
    return model.tolerance if model else TOLERANCE


def is_mixed(method: MethodConfig) -> bool:
    return bool(method.fit) and call_of(method).function in ("lmer", "glmer")


def arguments_for_fits(call: Call) -> dict[str, Any]:
    """Return the arguments for the function of `twinsim.fits` that has the call's name."""
    model = _MODELS.get(call.function)
    if not model or call.package not in ("", *model.packages):
        raise RefusedError(f"`fits` has no `{''.join(call.tokens[: call.tokens.index('(')])}`")
    unnamed = [name for name in ("formula", "family") if name not in call.by_name]
    unnamed = [name for name in unnamed if name in ("formula", *model.arguments)]
    if len(call.by_position) > len(unnamed):
        raise RefusedError("it has an argument with no name")
    given = dict(zip(unnamed, call.by_position, strict=False)) | call.by_name
    if "~" not in given.get("formula", ()):
        raise RefusedError("its formula is not written out")
    arguments: dict[str, Any] = {}
    for name, tokens in given.items():
        if name not in ("formula", *_COMMON, *model.arguments):
            raise RefusedError(f"`fits` takes no `{name}`")
        if name == "family":
            arguments |= _family(tokens)
        else:
            is_expression = name in _EXPRESSIONS
            arguments[name.replace(".", "_")] = (
                " ".join(tokens) if is_expression else _constant(tokens)
            )
    return arguments


def _family(tokens: Tokens) -> dict[str, str]:
    """Read `binomial`, `"binomial"`, `binomial()` or `binomial(link = "probit")`."""
    if len(tokens) == 1:
        return {"family": tokens[0].strip("\"'")}
    if (call := as_call(tokens)) and call.by_name.keys() <= {"link"}:
        links = [token for each in (*call.by_position, *call.by_name.values()) for token in each]
        if len(links) <= 1:
            link = {"link": links[0].strip("\"'")} if links else {}
            return {"family": call.function} | link
    raise RefusedError(f"`fits` has no family `{''.join(tokens)}`")


def _constant(tokens: Tokens) -> bool | float | str:
    text = "".join(tokens)
    if text in ("TRUE", "FALSE", "T", "F"):
        return text.startswith("T")
    if len(tokens) == 1 and text[0] in "\"'":
        return text[1:-1]
    with suppress(ValueError):
        number = float(text.removesuffix("L"))
        return int(number) if number.is_integer() else number
    raise RefusedError(f"`{text}` is no constant")


def name_in_r(method: str, is_twin: bool) -> str:
    """Return the name of a method's global in R, which no name of the user's is likely to be."""
    return f"<{'twin' if is_twin else 'fit'} {method}>"


def definitions_in_r(config: StudyConfig) -> list[dict[str, Any]]:
    """Return what `define_fit` in rsrc/bridge/fits.R takes, twice for each method.

    One function makes the call just as it is written. The other is the twin of `fits`.
    """
    return [each for name in config.fits for each in _definitions(name, config)]


def _definitions(name: str, config: StudyConfig) -> Iterator[dict[str, Any]]:
    method = config.methods[name]
    call = call_of(method)
    supplied = {*config.columns, *config.params, *method.vary}
    for is_twin in (False, True):
        needs_control = is_twin and is_mixed(method) and "control" not in call.by_name
        yield {
            "name": name_in_r(name, is_twin),
            "call": method.fit,
            "search": call.function if needs_control else None,
            "values": [word for word in call.names if word in supplied],
            "homes": {word: HOMES[word] for word in call.called if word in HOMES},
            "terms": method.term,
            "must_have_terms": not is_twin,
        }
