"""What the engine needs of a study's function, in either language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from twinsim.engine.functions.batch import Batch, Problems
from twinsim.engine.functions.returns import Malformed, Tree
from twinsim.engine.random.generators import Seeding, Site
from twinsim.engine.random.streams import Seed, Seeds
from twinsim.names import python_name

Values = Mapping[str, Any]
# These are passed as a scenario's values are, but do not belong in the argument `scenario`.
_NOT_OF_THE_SCENARIO = {"data", "reps", "method", "target", "results"}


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

    def asks_for(self, name: str) -> bool:
        return name in self.arguments

    @property
    def _wants_scenario(self) -> bool:
        return self.arguments.get("scenario") is False  # With a default, it is the user's own.

    def select(self, values: Values) -> dict[str, Any]:
        """Return the values that the function asks for, under its own spelling of their names."""
        spelt = {python_name(name): value for name, value in values.items()}
        if self._wants_scenario and "scenario" not in spelt:
            spelt["scenario"] = {
                name: value for name, value in values.items() if name not in _NOT_OF_THE_SCENARIO
            }
        if self.takes_any:
            return spelt
        return {a: spelt[python_name(a)] for a in self.arguments if python_name(a) in spelt}

    def lacks(self, supplied: Iterable[str]) -> list[str]:
        """Return the arguments with no default that are not among the supplied names."""
        names = {"scenario", *map(python_name, supplied)}
        needed = (name for name, has_default in self.arguments.items() if not has_default)
        return [name for name in needed if python_name(name) not in names]

    @property
    def signature(self) -> str:
        return f"{self.language} {self.name} {self.vectorized}"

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
