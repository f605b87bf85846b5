"""The names under which a study's columns, values, methods, targets and measures are shown."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from twinsim.config import label_math
from twinsim.figures.words import code, escaped, label


class OwnLabels(dict[str, str]):
    """The config's labels as written, for a study's own figures and findings.

    Whatever has no label stands for itself, so `summary["method"].map(labels)` loses nothing.
    """

    def __missing__(self, name: str) -> str:
        return name


class Labels:
    """What it returns may hold marked formulas."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name: label_math.marked(text) for name, text in given.items()}
        self._prose = set(self._given.values())
        self.has_formulas = any(map(label_math.MARKED.search, self._prose))

    def __call__(self, name: str, otherwise: str | None = None) -> str:
        return self._given.get(name, name if otherwise is None else otherwise)

    def value(self, value: Any) -> str:
        if pd.isna(value) is True:
            return "NA"
        return self(value) if isinstance(value, str) else label(value)

    def settings(self, values: Mapping[Any, Any], separator: str = ", ") -> str:
        """Such as "n = 5, theta = 0.1", without the values that are null."""
        given = {name: value for name, value in values.items() if pd.isna(value) is not True}
        return separator.join(f"{self(name)} = {self.value(each)}" for name, each in given.items())

    def variant(self, method: str, tuning: Mapping[str, Any]) -> str:
        """A method at its tuning values, such as "trimmed (trim = 0.1)"."""
        tuned = self.settings(tuning)
        name = f"{self(method)} ({tuned})" if tuned else self(method)
        if method in self._given or tuned != Labels({}).settings(tuning):
            self._prose.add(name)
        return name

    def note(self, text: str) -> str:
        """One of twinsim's own notes as plain text, with each `name` labelled or else quoted."""
        return re.sub("`([^`]+)`", lambda found: self(found[1], f"‘{found[1]}’"), text)

    def said(self, shown: str) -> str:
        """A shown name in Markdown: a label is prose, and a name from the code is set as code."""
        return escaped(shown) if shown in self._prose else code(shown)
