"""The code and values that a result rests on. What the code reads is kept apart, as inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from twinsim.cache.program import OF_VALUE, ORDER, Hashes, Name
from twinsim.cache.python_objects import hash_of
from twinsim.engine.design import Design, Variant
from twinsim.engine.functions.base import Function

_PLAIN = (int, float, bool)


@dataclass(frozen=True)
class Key:
    code: Hashes = field(default_factory=dict)
    values: Hashes = field(default_factory=dict)  # from the config and from `setup`
    whole_code: str = ""  # a hash of all the loaded code, also of what does not count

    def change_of_values(self, stored: "Key") -> str:
        """Say which value differs from that of a stored result, or return "" if none does."""
        for name in self.values | stored.values:
            if self.values.get(name) != stored.values.get(name):
                return f"{name} changed"
        return ""

    def change_of_code(self, stored: "Key") -> str:
        """Say which code differs from that of a stored result, or return "" if none does."""
        if self.code == stored.code:
            return ""
        shared = (label for label in self.code if label in stored.code and label != ORDER)
        edited = [label for label in shared if self.code[label] != stored.code[label]]
        if edited:
            return f"{edited[0].removesuffix(OF_VALUE)} changed"
        if self.whole_code == stored.whole_code:
            return ""  # The config has made a function a method, or taken one off that list.
        reasons = [f"{label} now counts" for label in self.code if label not in stored.code]
        reasons += [f"{label} no longer counts" for label in stored.code if label not in self.code]
        return reasons[0] if reasons else f"{ORDER} changed"


def of_calls(design: Design, calls: Iterable[tuple[Function, Mapping[str, Any]]]) -> Key:
    """Return the key of some functions, each given values of which it may ask for a few."""
    names: dict[str, frozenset[Name]] = {}
    values = {"the seed": f"{design.seed} {design.name}"}
    for function, given in calls:
        own = design.dependencies.names_of(function)
        design.dependencies.program(function.language)  # before anything changes its globals
        names[function.language] = names.get(function.language, frozenset()) | own
        for name, value in function.select(given).items():
            words = f"the value of `{name}`"
            values[words] = values.get(words, "") + _hash(design, value)
    code: Hashes = {}
    whole_code = ""
    for language, own in names.items():
        program = design.dependencies.program(language)
        hashes = program.hashes(own)
        # With one language, all scenarios share one dict, so that keys take little memory.
        code = _joined(code, hashes) if code else hashes
        whole_code += program.whole
    return Key(code, values, whole_code)


def _joined(first: Hashes, second: Hashes) -> Hashes:
    """Join the hashes of two languages, which may each have a function of one name."""
    return {label: first.get(label, "") + second.get(label, "") for label in first | second}


def of_method(design: Design, variant: Variant, values: Mapping[str, Any], given: Any) -> Key:
    """Return a method's key. `values` are all the scenario's, and `given` those before `setup`."""
    calls = [(variant.function, {**values, **variant.tuning})]
    roles = {}
    for role, own in {"setup": given, "draw": values, "truth": values}.items():
        function = design.roles.get(role)
        roles[f"which function is `{role}`"] = function.signature if function else ""
        if function:
            calls.append((function, own))
    key = of_calls(design, calls)
    inputs = [design.watch.surroundings.name("", path) for path in design.config.inputs]
    key.values.update(roles)
    key.values["the method's kind"] = f"{variant.function.signature} {variant.home}"
    key.values["`inputs`"] = repr(inputs)
    folder = design.config.r_folder
    key.values["`r_folder`"] = design.watch.surroundings.name("", folder) if folder else ""
    key.values["`per_component`"] = str(design.config.per_component)
    truths = design.config.truths
    key.values["`truth`"] = _hash(design, stated_truths(truths, values)) if truths else ""
    return key


def stated_truths(stated: Mapping[str, float | str], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the true value of each target that the config's `truth` names."""
    return {
        target: values[source] if isinstance(source, str) else source
        for target, source in stated.items()
    }


def _hash(design: Design, value: Any) -> str:
    if type(value) in _PLAIN:
        return f"{value!r},"
    return hash_of(value, design.watch.surroundings.portable)
