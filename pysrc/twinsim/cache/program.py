"""Which of the user's code counts for a method. This one rule serves Python and R.

All loaded code counts. A definition is left out only on evidence that it belongs elsewhere: it is
another method, a figure, a finding or a measure, or only those name it. So a helper that nothing
names counts for every method, and so does any statement that may have an effect.

    def clip(x): ...           # only `robust` names it, so it counts for `robust` alone
    def clip_upper(x): ...     # nothing names it, so it counts for all
    np.seterr(all="raise")     # it may have an effect, so it counts for all

A method can still reach what was left out, through a name that it builds as it runs. That is why
the names in `left_out` are guarded during its calls: one that is looked up becomes an input of the
study, whose state is `state_of` that name. So does another method that is seen to change a global
which is `shared_by` both.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from twinsim.files import digest

Name = str  # the place of a name and the name, as in "helpers.py:clip"
Hashes = dict[str, str]  # of pieces of code, by the words that describe each to the user

# A harmless statement that gives no value to anything, such as a `print`, defines this name.
PRESENTATION: Name = "twinsim:presentation"
ORDER = "the order of the code"  # describes the hash of that
OF_VALUE = " (its value)"  # ends the words for the value of a global


@dataclass(frozen=True)
class Statement:
    """One statement at the top level of a file, or one global of a notebook."""

    label: str  # for the user, as in "`clip`" or "the top level of study.py"
    text: str  # without comments and docstrings
    defines: frozenset[Name] = frozenset()
    uses: frozenset[Name] = frozenset()
    has_effect: bool = False  # whether running it may do more than give names their values
    lists_names: bool = False  # whether it asks which names exist, as R's `ls()` does
    evaluates_text: bool = False  # whether it may look a name up by its text, as `eval` does
    reads_clock: bool = False
    docstrings: str = ""
    reads_docstrings: bool = False
    strings: tuple[str, ...] = ()  # which may be the paths of files
    imports: tuple[str, ...] = ()  # the modules that its functions import when they are called


def plain(name: Name) -> str:
    """Return a name as the user writes it, without its place."""
    return name.rpartition(":")[2]


@dataclass
class Program:
    """All the code of a study in one language, in the order in which it was run.

    `computing` names the methods and the functions that supply them, such as `draw`. `others`
    names the rest of the functions that twinsim calls, such as figures. `hash_values` gives the
    present values of globals: they show what the top level has read, by whatever means.
    """

    statements: list[Statement]
    computing: set[Name]
    others: set[Name]
    hash_values: Callable[[list[Name]], dict[Name, str]] | None = None
    versions: Hashes = field(default_factory=dict)  # of the language itself

    def __post_init__(self) -> None:
        self._definitions: dict[Name, list[int]] = defaultdict(list)
        for number, statement in enumerate(self.statements):
            for name in statement.defines:
                self._definitions[name].append(number)
        named = self._reached_from(self.computing | self.others | {PRESENTATION})
        self._for_all = {
            number
            for number, statement in enumerate(self.statements)
            if statement.has_effect or number not in named
        }
        # While the files load, not every look-up can be seen.
        effects = [number for number in self._for_all if self.statements[number].has_effect]
        run_on_loading = self._reached_from([], effects)
        if any(self.statements[number].evaluates_text for number in run_on_loading):
            self._for_all = set(range(len(self.statements)))
        # Calls may change the globals, so their values are taken before any call is made.
        self.values = self.values_now(sorted(self._globals_of(self.computing)))
        self.whole = digest([(s.text, s.docstrings) for s in self.statements], self.versions)
        self.hashes = cache(self._hashes)
        self.left_out = cache(self._left_out)
        self.shared_by = cache(self._shared_by)

    def _hashes(self, functions: frozenset[Name]) -> Hashes:
        """Return a hash of each piece of code that counts for these functions."""
        counted = self.counted_for(functions)
        pieces: dict[str, list[str]] = defaultdict(list)
        for statement in counted:
            pieces[statement.label].append(statement.text)
        for name in sorted(self._globals_of(functions) & self.values.keys()):
            pieces[f"`{plain(name)}`{OF_VALUE}"].append(self.values[name])
        if any(statement.reads_docstrings for statement in counted):
            pieces["a docstring"] = [statement.docstrings for statement in self.statements]
        pieces[ORDER] = [statement.label for statement in counted]
        return {label: digest(texts) for label, texts in pieces.items()} | self.versions

    def _left_out(self, functions: frozenset[Name]) -> frozenset[Name]:
        """Return the names whose definitions do not count for these functions."""
        counted = {name for each in self.counted_for(functions) for name in each.defines}
        return frozenset(self._definitions.keys() - counted)

    def counted_for(self, functions: Iterable[Name]) -> list[Statement]:
        """Return the statements that count for these functions, in their order."""
        functions = set(functions)
        numbers = self._reached_from(functions, self._for_all)
        counted = [self.statements[number] for number in sorted(numbers)]
        are_known = functions <= self._definitions.keys()
        if are_known and not any(statement.lists_names for statement in counted):
            return counted
        return self.statements

    def state_of(self, name: Name) -> str:
        """Return a hash of a definition, and of all that counts for it."""
        return digest(self.hashes(frozenset([name])))

    def defines(self, name: Name) -> bool:
        return name in self._definitions

    def reads_clock(self, function: Name) -> bool:
        numbers = self._reached_from({function})
        return any(self.statements[number].reads_clock for number in numbers)

    def _shared_by(self, functions: frozenset[Name]) -> list[Name]:
        """Return the globals that these functions use, and that the rest of the study uses too."""
        return sorted(self._globals_of(functions) & self._globals_of(self.computing - functions))

    def is_as_loaded(self) -> bool:
        """Tell whether the globals still have the values that the top level gave them."""
        return self.values_now(sorted(self._globals_of(self.computing))) == self.values

    def values_now(self, names: list[Name]) -> dict[Name, str]:
        return self.hash_values(names) if self.hash_values and names else {}

    def _globals_of(self, functions: Iterable[Name]) -> set[Name]:
        """Return the globals that these functions use, less those that only prepare others."""
        found = set(functions)
        waiting = list(found)
        while waiting:
            for number in self._definitions.get(waiting.pop(), ()):
                statement = self.statements[number]
                if not statement.has_effect:
                    waiting += statement.uses - found
                    found |= statement.uses
        return found

    def _reached_from(self, names: Iterable[Name], start: Iterable[int] = ()) -> set[int]:
        """Return the statements that define these names, and those that they use in turn."""
        waiting = [*start, *(n for name in names for n in self._definitions.get(name, ()))]
        reached: set[int] = set()
        while waiting:
            number = waiting.pop()
            if number not in reached:
                reached.add(number)
                for name in self.statements[number].uses:
                    waiting += self._definitions.get(name, ())
        return reached
