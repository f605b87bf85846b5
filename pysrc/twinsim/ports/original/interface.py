"""What a check needs of R, whether R is running or was recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from twinsim.ports.original.draws import DrawLog
from twinsim.ports.values.trees import Tree

# What R records: nothing, its draws, or those with their call sites. With "as seeded" it records
# nothing and follows the code's own seeds.
Detail = Literal["nothing", "draws", "sites", "as seeded"]
Arguments = Mapping[str, Any]


class Branch(NamedTuple):
    """A part of the user's R code that a call may or may not reach."""

    text: str  # empty for the body of a named function
    within: int  # the number of the branch that holds it, counted from 1; 0 if none does
    file: str  # or, in an installed package, the name of the function
    line: int  # 0 in an installed package

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else f"{self.file}()"


@dataclass(frozen=True)
class Profile:
    """What is known of the R function without calling it."""

    name: str
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the constant ones, by R's names
    words: frozenset[str] = frozenset()
    branches: tuple[Branch, ...] = ()
    package: str = ""  # the package whose examples and tests gave its calls, if any did


@dataclass(frozen=True)
class Reply:
    value: Tree
    draw_log: DrawLog = field(default_factory=DrawLog)
    reached: frozenset[int] = frozenset()
    seeded: bool = False  # The code called set.seed().


class Original(Protocol):
    """Calls are numbered from 0, and asking again for one gives the same reply."""

    profile: Profile
    args: Mapping[str, Any]
    most_calls: int  # the number of the last call that can be asked for
    last_with_draws: int  # and of the last whose draws are known
    # These two are of call 0. If it sets a seed, arguments that are seeds move on with each call.
    is_random: bool
    sets_seed: bool

    def run(self, index: int, detail: Detail) -> Reply: ...

    def with_args(self, args: Mapping[str, Any]) -> "Original | None":
        """The same function on other arguments, if that can be had."""

    def typed_args(self) -> Mapping[str, Any]:
        """The arguments as a user would give them again, with R's own objects as R code."""

    def movement(self, index: int) -> Tree | None:
        """How far each value moves when the inputs move in their last bits; None if none does."""

    def tightened(self, index: int) -> Tree | None:
        """The result when R's iterative fits go on for longer, if that can be had."""
