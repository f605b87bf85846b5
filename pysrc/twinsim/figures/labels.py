"""The names under which a study's columns, values, methods, targets and measures are shown."""

import re
from collections.abc import Container, Mapping
from typing import Any

from twinsim.config import label_math
from twinsim.figures.words import code, escaped, is_null, listed, shortened, spelled

# In Markdown, this private character follows the name of a method that failed the cross-check.
DIFFERS = "\ue002"


class OwnLabels(dict[str, str]):
    """The config's labels as written, for a study's own figures and findings.

    Whatever has no label stands for itself, so `summary["method"].map(labels)` loses nothing.
    """

    def __missing__(self, name: str) -> str:
        return name


class Labels:
    """The config's labels, for the standard figures and the report.

    The text that comes from here may hold formulas, marked as `config.label_math` describes.

    Attributes:
        differing: The methods that failed the cross-check, by their names in the code.
    """

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name: label_math.marked(text) for name, text in given.items()}
        # The shown names that hold a label. All others come from the code, and are set as code.
        self._labelled = set(self._given.values())
        self._method_of_variant: dict[str, str] = {}
        self.differing: Container[str] = ()
        self.has_formulas = any(map(label_math.MARKED.search, self._labelled))

    def __call__(self, name: str, default: str | None = None) -> str:
        """Return a name's label, or else the default, or else the name itself."""
        return self._given.get(name, name if default is None else default)

    def value(self, value: Any) -> str:
        """Return a grid or tuning value as it is shown."""
        if is_null(value):
            return "NA"
        return self(value) if isinstance(value, str) else spelled(value)

    def settings(self, values: Mapping[Any, Any], separator: str = ", ") -> str:
        """Return text such as "n = 5, theta = 0.1", without the values that are null."""
        return separator.join(
            f"{self(name)} = {self.value(value)}"
            for name, value in values.items()
            if not is_null(value)
        )

    def choices(self, rule: Mapping[str, Any], link: str) -> str:
        """Return a rule of the config as text, such as "n = 5 or 10, errors = normal"."""
        clauses = []
        for name, given in rule.items():
            values = given if isinstance(given, list) else [given]
            clauses.append(f"{self(name)} = {shortened(listed(map(self.value, values), link))}")
        return ", ".join(clauses)

    def variant(self, method: str, tuning: Mapping[str, Any]) -> str:
        """Return the name of a method at its tuning values, such as "trimmed (trim = 0.1)"."""
        settings = self.settings(tuning)
        name = f"{self(method)} ({settings})" if settings else self(method)
        if method in self._given or settings != Labels({}).settings(tuning):
            self._labelled.add(name)
        self._method_of_variant[name] = method
        return name

    def note(self, text: str) -> str:
        """Return a note of twinsim's as plain text, with each `name` labelled or else quoted."""
        return re.sub("`([^`]+)`", lambda found: self(found[1], f"‘{found[1]}’"), text)

    def differs(self, variant: str) -> bool:
        """Return whether a shown name is that of a method which failed the cross-check."""
        return (
            variant in self._method_of_variant
            and self._method_of_variant[variant] in self.differing
        )

    def markdown(self, variant: str) -> str:
        """Return a method's shown name in Markdown, with a mark if it failed the cross-check."""
        return self.unmarked(variant) + (DIFFERS if self.differs(variant) else "")

    def unmarked(self, shown: str) -> str:
        """Return a shown name in Markdown: a label as prose, and a name from the code as code."""
        return escaped(shown) if shown in self._labelled else code(shown)
