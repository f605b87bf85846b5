"""Refusing a label that names nothing, cannot be drawn, or makes two things look like one."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from twinsim.config import label_math
from twinsim.config.model import StudyConfig
from twinsim.errors import InputError, nearest
from twinsim.measures import MEASURES
from twinsim.names import difference_name


def check_before_run(study: str, config: StudyConfig, methods: Iterable[str]) -> None:
    """Refuse labels that clash or cannot be drawn.

    A label for an unknown name must wait for results, since targets and own numbers can have any.
    """
    _check_distinct(study, config, _names_by_kind(study, config, methods, []))
    for name, label in config.labels.items():
        for formula in label_math.pieces(label_math.marked(label))[1::2]:
            if not label_math.is_drawable(formula):
                raise _error(
                    study,
                    f"gives `{name}` the formula ${formula}$, which figures cannot draw. "
                    r"Check its braces and commands, or write \$ for a dollar sign.",
                )


def check_against_results(
    study: str,
    config: StudyConfig,
    methods: Iterable[str],
    summary: Sequence[Mapping[Any, Any]],
    excused: Container[str] = (),
) -> None:
    """Refuse labels that clash or name nothing.

    The summary of a trial may lack the `excused` names, though that of the run will have them.
    """
    if not config.labels:
        return
    names_by_kind = _names_by_kind(study, config, [*config.methods, *methods], summary)
    _check_distinct(study, config, names_by_kind)
    known = [name for names in names_by_kind for name in names]
    for name in config.labels:
        if name not in known and name not in excused:
            kinds = "grid column, text value, parameter, method, target or measure"
            raise _error(study, f"has `{name}`, which is no {kinds}. {nearest(name, known)}")


def _names_by_kind(
    study: str, config: StudyConfig, methods: Iterable[str], summary: Sequence[Mapping[Any, Any]]
) -> list[list[str]]:
    """Return all names that can have a label, in lists of those that appear side by side."""
    columns = config.column_values()
    kinds = [[study], [*columns, *config.params, "target"]]
    for values in columns.values():
        kinds.append([value for value in values if isinstance(value, str)])
    kinds.append([*methods, *(row["method"] for row in summary)])
    kinds.append([row["target"] for row in summary])
    measures = [*config.derived, *map(difference_name, config.better), *MEASURES]
    kinds.append([*(row["measure"] for row in summary), *measures])
    return [[name for name in dict.fromkeys(names) if name] for names in kinds]


def _check_distinct(study: str, config: StudyConfig, names_by_kind: list[list[str]]) -> None:
    for names in names_by_kind:
        first_shown_as: dict[str, str] = {}
        for name in names:
            shown = " ".join(config.labels[name].split()) if name in config.labels else name
            other = first_shown_as.setdefault(shown, name)
            if other != name:
                problem = f'would show both `{other}` and `{name}` as "{shown}"'
                raise _error(study, f"{problem}. Give them different labels.")


def _error(study: str, problem: str) -> InputError:
    return InputError(f"In the config of `{study}`, `labels` {problem}")
