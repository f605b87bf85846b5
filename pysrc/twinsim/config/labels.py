"""Refusing a label that names nothing, cannot be drawn, or makes two things look like one."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from twinsim.config import label_math
from twinsim.config.model import StudyConfig
from twinsim.errors import InputError, nearest
from twinsim.measures import MEASURES


def check_before_run(study: str, config: StudyConfig, methods: Iterable[str]) -> None:
    """Targets and own numbers can be named in any way, so unknown names wait for results."""
    _distinct(study, config, methods, [])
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
    """`excused` are names that the summary of a trial may lack, though that of the run has them."""
    if not config.labels:
        return
    known = _distinct(study, config, dict.fromkeys([*config.methods, *methods]), summary)
    for name in config.labels:
        if name not in known and name not in excused:
            kinds = "grid column, text value, parameter, method, target or measure"
            raise _error(study, f"has `{name}`, which is no {kinds}. {nearest(name, known)}")


def _distinct(
    study: str, config: StudyConfig, methods: Iterable[str], summary: Sequence[Mapping[Any, Any]]
) -> list[str]:
    """All that can be labelled. Things of one kind must not come to share a name."""
    columns = config.column_values()
    kinds: list[Iterable[str]] = [
        [study],
        [*columns, *config.params],
        *([value for value in values if isinstance(value, str)] for values in columns.values()),
        [*methods, *(row["method"] for row in summary)],
        [row["target"] for row in summary],
        [*(row["measure"] for row in summary), *config.derived, *MEASURES],
    ]
    known = []
    for names in kinds:
        first: dict[str, str] = {}
        for name in filter(None, dict.fromkeys(names)):
            known.append(name)
            shown = " ".join(config.labels[name].split()) if name in config.labels else name
            if (other := first.setdefault(shown, name)) != name:
                problem = f'would show both `{other}` and `{name}` as "{shown}"'
                raise _error(study, f"{problem}. Give them different labels.")
    return known


def _error(study: str, problem: str) -> InputError:
    return InputError(f"In the config of `{study}`, `labels` {problem}")
