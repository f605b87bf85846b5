"""What the engine needs of a study's function, in either language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from twinsim.engine.functions.batch import Batch, Problems
from twinsim.engine.functions.reshaping import Reshaper
from twinsim.engine.functions.returns import Malformed, Tree
from twinsim.engine.random.generators import Seeding, Site
from twinsim.engine.random.streams import Seed, Seeds
from twinsim.names import python_name

Values = Mapping[str, Any]
# These are passed as a scenario's values are, but do not belong in the argument `scenario`.
_NOT_OF_THE_SCENARIO = {"data", "reps", "method", "target", "results"}


def is_per_replicate(source: Any) -> bool:
    return isinstance(source, str) and (
        source in ("data", "replicate") or source.startswith("data$")
    )


@dataclass
class Calls:
    """What came of calling a function on some replicates, which are numbered from 0."""

    # One part if all returns have the same form, else several. Each says how many it covers.
    parts: list[tuple[int, Tree | Malformed]] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    traceback: str = ""  # of a failure: of the last replicate, if that failed
    drew: bool = False  # whether it used the random numbers that it was given
    seedings: dict[int, Seeding] = field(default_factory=dict)
    seeded_at: Site | None = None  # where it seeded a generator, if it did
    returned: list[bytes | None] = field(default_factory=list)  # each whole result, where kept


class Function(ABC):
    """A `draw`, a method or any other function of a study."""

    language: str
    name: str
    place: str  # for messages: "`draw` in location.py"
    site: Site  # where it is defined
    arguments: dict[str, bool]  # whether each has a default
    doc = ""
    vectorized = False
    takes_any = False
    advice = ""  # for an error that says it cannot be called

    # By argument, what supplies it in place of the value of its own name: `data`, `data$x`,
    # `replicate`, another name or a constant.
    sources: Mapping[str, Any] = MappingProxyType({})
    reshaper: Reshaper | None = None

    def set_sources(self, sources: Mapping[str, Any]) -> None:
        self.sources = sources

    def can_take(self, name: str) -> bool:
        """Tell whether the config may supply a name that is not among the arguments."""
        return self.takes_any

    def asks_for(self, name: str) -> bool:
        if name in ("data", "replicate") and self.sources:
            return any(source.partition("$")[0] == name for source in self.per_replicate.values())
        return name in self.arguments and name != "replicate"

    @property
    def per_replicate(self) -> dict[str, str]:
        """The arguments that get the data, a part of them or the replicate's number."""
        sources = {"data": "data", **self.sources} if "data" in self.arguments else self.sources
        return {name: source for name, source in sources.items() if is_per_replicate(source)}

    def given(self, values: Values) -> dict[str, Any]:
        """Return the values that a result may repeat. One that varies by replicate is None."""
        return {**values, **self.select(values), **dict.fromkeys(self.per_replicate)}

    @property
    def _wants_scenario(self) -> bool:
        # With a default, it is the user's own.
        return self.arguments.get("scenario") is False or "scenario" in self.sources.values()

    def select(self, values: Values) -> dict[str, Any]:
        """Return the values that the function asks for, under its own spelling of their names."""
        spelt = {python_name(name): value for name, value in values.items()}
        if self._wants_scenario and "scenario" not in spelt:
            spelt["scenario"] = {
                name: value for name, value in values.items() if name not in _NOT_OF_THE_SCENARIO
            }
        if self.takes_any:
            selected = dict(spelt)
        else:
            selected = {a: spelt[python_name(a)] for a in self.arguments if python_name(a) in spelt}
        for name, source in self.sources.items():
            selected.pop(name, None)
            if not isinstance(source, str):
                selected[name] = source
            elif python_name(source) in spelt and not is_per_replicate(source):
                selected[name] = spelt[python_name(source)]
        return selected

    def takes_value(self, name: str) -> bool:
        """Tell whether the value of this name reaches the function."""
        return self.select({name: None}) != self.select({})

    def lacks(self, supplied: Iterable[str]) -> list[str]:
        """Return the names that it needs, and that are not among those supplied."""
        names = {"scenario", "replicate", *map(python_name, supplied)}
        needed = [a for a, default in self.arguments.items() if not (default or a in self.sources)]
        needed += [
            each.partition("$")[0] for each in self.sources.values() if isinstance(each, str)
        ]
        return [name for name in needed if python_name(name) not in names]

    @property
    def signature(self) -> str:
        """All that decides its results, apart from its code and the values that it gets."""
        shape = self.reshaper and (
            self.reshaper.by,
            self.reshaper.outputs,
            self.reshaper.is_of_a_script,
        )
        return f"{self.language} {self.name} {self.vectorized} {dict(self.sources)} {shape}"

    @abstractmethod
    def culprit(self, call: Callable[[], Any], values: Values) -> Site | None:
        """Return the line to blame, given a `call` of it that gives another result each time."""

    @abstractmethod
    def once(self, values: Values, seed: Seed, where: str) -> Any:
        """Call it a single time. A failure is a CodeError."""

    @abstractmethod
    def draw(self, values: Values, seeds: Seeds) -> tuple[Batch, Calls]:
        """Call it for data. The batch lacks the replicates that failed."""

    @abstractmethod
    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        """Call it for results."""

    @abstractmethod
    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        """Call it again, and stop in the language's debugger at the last replicate."""
