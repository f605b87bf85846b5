"""The code and values that a result rests on."""

from collections.abc import Mapping
from typing import Any

from twinsim.cache.fingerprints import Fingerprint, of_value, texts_in
from twinsim.engine.design import Design, Variant
from twinsim.engine.functions.base import Function


def of_call(design: Design, function: Function, values: Mapping[str, Any]) -> Fingerprint:
    """Of the values, only those count that the function asks for."""
    asked = function.select(values)
    found = Fingerprint().including(function.fingerprint(frozenset(texts_in(asked)), design.watch))
    for name, value in asked.items():
        found.including(of_value(name, value, design.watch.surroundings))
    return found


def of_method(design: Design, variant: Variant, values: Mapping[str, Any]) -> Fingerprint:
    found = of_call(design, variant.function, {**values, **variant.tuning})
    for role in ("draw", "truth"):
        if function := design.roles.get(role):
            found.including(of_call(design, function, values))
        found.parts[f"which function is `{role}`"] = f"{function and function.signature}"
    if setup := setup_with_effects(design):
        found.including(of_call(design, setup, values))
    found.parts["the method's kind"] = f"{variant.function.signature} {variant.home}"
    inputs = [design.watch.surroundings.name("", path) for path in design.config.inputs]
    found.parts["`inputs`"] = repr(inputs)
    found.parts["`per_component`"] = str(design.config.per_component)
    found.parts["the seed"] = f"{design.seed} {design.name}"
    return found


def setup_with_effects(design: Design) -> Function | None:
    """`setup`, if it could leave more behind for `draw` or a method than the values it returns."""
    if not (setup := design.roles.get("setup")):
        return None
    own = setup.fingerprint(frozenset(), design.watch)
    users = [design.roles.get("draw"), *(variant.function for variant in design.variants)]
    prints = (each.fingerprint(frozenset(), design.watch) for each in users if each)
    shares = own.sets_globals or (own.hides_state and any(each.hides_state for each in prints))
    return setup if shares else None
