"""The names under which a study's columns, values, methods, targets and measures are shown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from twinsim.errors import InputError, nearest
from twinsim.figures import formulas
from twinsim.figures.words import MEASURES, code, escaped, label, settings, variant

if TYPE_CHECKING:
    from twinsim.config import StudyConfig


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

    def said(self, shown: str) -> str:
        """A shown name in Markdown: a label is prose, and a name from the code is set as code."""
        return escaped(shown) if shown in self._prose else code(shown)


def check_labels(
    study: str, config: "StudyConfig", summary: Sequence[Mapping[Any, Any]], methods: Iterable[str]
) -> None:
    """Refuse a label that names nothing, cannot be drawn, or makes two things look like one."""
    given, columns = config.labels, config.column_values()
    kinds: list[Iterable[str]] = [
        [study],
        [*columns, *config.params],
        *([value for value in values if isinstance(value, str)] for values in columns.values()),
        [*methods, *(row["method"] for row in summary)],
        (row["target"] for row in summary),
        [*(row["measure"] for row in summary), *MEASURES],
    ]
    start = f"In the config of `{study}`, `labels`"
    labels, known = Labels(given), list[str]()
    for names in kinds:
        first: dict[str, str] = {}
        for name in dict.fromkeys(names):
            known.append(name)
            if (other := first.setdefault(labels(name), name)) != name:
                raise InputError(
                    f"{start} would show both `{other}` and `{name}` as "
                    f'"{formulas.written(labels(name))}". Give them different labels.'
                )
    for name in given:
        if name not in known:
            raise InputError(
                f"{start} has `{name}`, which is no grid column, text value, parameter, method, "
                f"target or measure. {nearest(name, filter(None, known))}"
            )
        for formula in formulas.pieces(labels(name))[1::2]:
            if not formulas.is_drawable(formula):
                raise InputError(
                    f"{start} gives `{name}` the formula ${formula}$, which figures cannot draw. "
                    r"Check its braces and commands, or write \$ for a dollar sign."
                )
