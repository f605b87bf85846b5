"""The outcome of checking a port."""

import json
import math
import re
import shutil
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from twinsim.compare.equality import TOLERANCE
from twinsim.compare.verdict import Finding
from twinsim.ports.arguments.text import as_json
from twinsim.ports.original.interface import Branch, Profile

_EXIT_STATUS = {"matches": 0, "consistent": 0, "differs": 1, "inconclusive": 3, "not checked": 0}
_NO_COMMAND = "call it again; no command can name this port or its arguments."
_MOST_BRANCHES = 5  # in the note. The text and the JSON have them all.


class FailingInput(NamedTuple):
    """Arguments on which a port fails, and how."""

    args: dict[str, Any]
    kinds: tuple[str, ...]  # as `--without` names them
    origin: str  # the example or test that a harvested call came from
    note: str


@dataclass(frozen=True)
class PortCheck(Finding):
    """The result of `check` or `assert_port`.

    Attributes:
        verdict: `matches`, `consistent`, `differs` or `inconclusive`; or `not checked` if R's side
            was only recorded.
        check: `same_draws` if values were compared one by one, and `independent` if by their laws.
        note: The evidence in words. It ends with the `remarks` and the `unreached` branches, which
            it quotes without line numbers, so that it holds when only comments are edited.
        compared: How many values were compared.
        calls: How many calls of each function are behind the verdict.
        max_rel_diff: The largest relative gap; NaN unless values were compared one by one.
        cause: Why the two differ, if an experiment showed it.
        observed: A pattern in the unequal values or in the draws, whatever its cause.
        function: The name of the R function.
        command: The command that reproduces the check, if any can.
        remarks: Sentences on what was excused, skipped or replaced.
        excused: How many unequal values were only rounding noise.
        skipped: The names of the outputs that were not compared, or not in full.
        unreached: The branches of the R code that no call reached.
        explored: With `explore`, how many generated inputs were `compared`, and `rejected` by R.
        harvested: How many calls from a package's examples and tests were compared, if any.
        counterexample: With `explore`, the smallest arguments that fail, of the most ordinary sort.
        failures: The distinct failures, each with its `args`, `kinds`, `origin` and `note`.
        suggested: The command with the further options that the two results call for, if any do.
        test: That counterexample as a test to paste.

    Example:
        >>> from twinsim.ports import check
        >>> result = check(r_expr="var(x)", py_expr="x.var()", args={"x": [1.3, 2, 4]})
        >>> result.verdict, result.exit_status
        ('differs', 1)
        >>> result.observed
        'a ratio of (n-1)/n with n = 3'
        >>> "ddof=1" in result.cause
        True
    """

    calls: int = 0
    cause: str = ""
    observed: str = ""
    function: str = ""
    command: str = ""
    remarks: tuple[str, ...] = ()
    excused: int = 0
    skipped: tuple[str, ...] = ()
    unreached: tuple[Branch, ...] = ()
    explored: dict[str, int] | None = None
    counterexample: dict[str, Any] | None = field(default=None, compare=False)
    test: str = ""
    harvested: int | None = None
    failures: tuple[FailingInput, ...] = field(default=(), compare=False)
    suggested: str = ""
    needs: dict[str, Any] = field(default_factory=dict, repr=False)  # the next option to try
    profile: Profile = field(default=Profile(""), repr=False, compare=False)
    tolerance: float = TOLERANCE
    exact: bool = False  # `consistent` fails too.
    reached: frozenset[int] = field(default=frozenset(), repr=False)
    # Some of the values compared, as Python's array and R's by output, for a plot.
    values: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def exit_status(self) -> int:
        """The status of `twinsim check`: 0 for a pass, 1 for a failure, 3 for `inconclusive`."""
        return 1 if self.exact and self.verdict == "consistent" else _EXIT_STATUS[self.verdict]

    def with_whole_note(self) -> "PortCheck":
        return replace(self, note=" ".join([self.note, *self._closing()]))

    def _opening(self) -> str:
        return self.note.removesuffix(" ".join(self._closing())).rstrip()

    def _closing(self) -> list[str]:
        if not self.unreached:
            return list(self.remarks)
        more = len(self.unreached) - _MOST_BRANCHES
        texts = [branch.text for branch in self.unreached[:_MOST_BRANCHES]]
        if more > 0:
            texts.append(f"and {more} more")
        return [*self.remarks, f"No call reached these branches of R: {'; '.join(texts)}."]

    def as_text(self, wrapped: bool = False) -> str:
        """The verdict, the note in paragraphs, and how to reproduce a failure."""
        parts = [*re.split(r" (?=(?:Observed|Likely cause): )", self._opening()), *self.remarks]
        if wrapped:
            width = min(shutil.get_terminal_size().columns, 100)
            parts = [
                part  # A command must stay on one line, to be copied.
                if self.suggested and part.endswith(self.suggested)
                else textwrap.fill(part, width, break_on_hyphens=False)
                for part in parts
            ]
        if self.unreached:
            parts.append("No call reached these branches of R:")
            parts += [f"  {x.place}: {x.text}" for x in self.unreached]
        if self.test:
            parts.append(f"As a test:\n\n{self.test}")
        if self.exit_status:
            parts.append(f"Reproduce: {self.command or _NO_COMMAND}")
        return "\n".join([f"{self.function}: {self.verdict}", *parts])

    def as_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints, as plain values."""
        hidden = "values", "reached", "remarks", "exact", "tolerance", "needs", "profile"
        found = {key: value for key, value in vars(self).items() if key not in hidden}
        found["max_rel_diff"] = self.max_rel_diff if math.isfinite(self.max_rel_diff) else None
        found["unreached"] = branches_as_json(self.unreached)
        found["failures"] = [as_json(failure._asdict()) for failure in self.failures]
        found["counterexample"] = as_json(self.counterexample)
        return found

    def as_json(self) -> str:
        """Return the text that `--json` prints."""
        return json.dumps(self.as_dict(), indent=2)


def shortened(result: PortCheck, is_dropped: Callable[[str], bool], branches: bool) -> PortCheck:
    """Return a result without some remarks, and with `branches` without the unreached ones too."""
    remarks = tuple(remark for remark in result.remarks if not is_dropped(remark))
    unreached = () if branches else result.unreached
    bare = replace(result, note=result._opening(), remarks=remarks, unreached=unreached)
    return bare.with_whole_note()


def branches_as_json(branches: Iterable[Branch]) -> list[dict[str, Any]]:
    return [{"file": x.file, "line": x.line, "branch": x.text} for x in branches]
