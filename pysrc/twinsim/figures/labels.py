"""The names under which a study's columns, values, methods, targets and measures are shown."""

import re
from collections.abc import Mapping
from typing import Any

from twinsim.config import formulas
from twinsim.figures.words import code, escaped, label, settings, variant


class OwnLabels(dict[str, str]):
    """The config's labels as written, for a study's own figures and findings.

    Whatever has no label stands for itself, so `summary["method"].map(labels)` loses nothing.
    """

    def __missing__(self, name: str) -> str:
        return name


class Labels:
    """What it returns may hold marked formulas."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name: formulas.marked(text) for name, text in given.items()}
        self._prose = set(self._given.values())
        self.has_formulas = any(map(formulas.MARKED.search, self._prose))

    def __call__(self, name: str, otherwise: str | None = None) -> str:
        return self._given.get(name, name if otherwise is None else otherwise)

    def value(self, value: Any) -> str:
        return self(value) if isinstance(value, str) else label(value)

    def _of(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {self(k): self(v) if isinstance(v, str) else v for k, v in values.items()}

    def settings(self, values: Mapping[str, Any], separator: str = ", ") -> str:
        return settings(self._of(values), separator)

    def variant(self, method: str, tuning: Mapping[str, Any]) -> str:
        name = variant(self(method), self._of(tuning))
        if name != variant(method, tuning):
            self._prose.add(name)
        return name

    def note(self, text: str) -> str:
        """One of twinsim's own notes as plain text, with each `name` labelled or else quoted."""
        return re.sub("`([^`]+)`", lambda found: self(found[1], f"‘{found[1]}’"), text)

    def said(self, shown: str) -> str:
        """A shown name in Markdown: a label is prose, and a name from the code is set as code."""
        return escaped(shown) if shown in self._prose else code(shown)
