"""R on generated arguments: while it runs, or as a recording holds them."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinsim.errors import CodeError, InputError, nearest
from twinsim.names import python_name
from twinsim.ports.arguments.text import as_json
from twinsim.ports.explore import shrinking
from twinsim.ports.explore.inputs import Input, Inputs, Split
from twinsim.ports.explore.kinds import cells_in, columns_of, is_data, is_number, rows_of
from twinsim.ports.explore.reading import Reading
from twinsim.ports.explore.scalars import NO_CHOICE
from twinsim.ports.original.cases import Case, refused
from twinsim.ports.original.interface import Original, Profile
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.seeds import derived_seed
from twinsim.ports.values.trees import are_same, leaves
from twinsim.r.session import RCrash

_INPUTS, _RANDOM_INPUTS = 400, 40  # Each input of a random function takes 30 calls.
MOST_RANDOM_INPUTS = 200  # with those that the source calls for, and those tried while shrinking
_FEWEST_INPUTS, _ALL_CELLS = 20, 2_000_000  # Large data that keep their length get fewer inputs.
_SECONDS, _MEGABYTES = 10, 2000  # for one call of R, since a count can be scaled up to billions
_MOST_COSTLY = 3
_OFTEN = 4  # A branch that fewer inputs have reached is worth another.


class Domain:
    """The inputs that are generated from some given calls, by the numbers of those."""

    unlisted = 0

    def __init__(
        self,
        bases: Mapping[int, LiveOriginal],
        seed: int,
        fixed: Collection[str],
        without: Collection[str],
    ) -> None:
        self._bases, self._seed, self.without = bases, seed, list(without)
        self._inputs = {at: _inputs_like(base, fixed, without) for at, base in bases.items()}
        self.varied = list(dict.fromkeys(x for each in self._inputs.values() for x in each.varied))
        self._costly = 0

    def cases(self) -> Iterator[Case]:
        """Yield the same cases each time, whatever the port is."""
        self._costly, seen, reached = 0, set[bytes](), Counter[int]()
        for at, base in self._bases.items():
            base.loaded.call("limit_memory", _MEGABYTES)
            reached.update(base.run(0, "sites").reached)
            for case in self._cases_from(at, seen, reached) if self._inputs[at].varied else ():
                reached.update(case.reached)
                yield case

    def _cases_from(self, at: int, seen: set[bytes], reached: Counter[int]) -> Iterator[Case]:
        base, inputs = self._bases[at], self._inputs[at]
        rng = np.random.default_rng(derived_seed(self._seed, "inputs", at))
        count = _RANDOM_INPUTS if base.is_random else _INPUTS
        count = max(
            min(count, _ALL_CELLS // max(cells_in(base.args), 1)), min(count, _FEWEST_INPUTS)
        )
        count = -(-count // len(self._bases))

        def tried(candidates: Iterable[Input | None], most: int) -> Iterator[Case]:
            fresh = (x for x in candidates if x and _is_new(x, seen))
            return (self._case(at, x) for x in itertools.islice(fresh, most))

        def random(most: int) -> Iterator[Case]:
            return tried((inputs.random(rng, splits) for _ in range(4 * most)), most)

        splits: list[Split] = []
        for split in inputs.splits():
            for case in tried((inputs.unequal(rng, split, more) for more in (2, -3)), 2):
                splits += [split] if case.original and not case.may_refuse else []
                yield case
        planned = 0
        for case in tried(inputs.planned(rng), 2 * count if base.is_random else count):
            planned += 1
            yield case
        yield from random(max(count - planned, 2 * count // 3))
        # Further inputs count only if they reach a branch that few others have.
        rare, room = _rare_branches(base, reached), count // 4
        for case in random(5 * count if base.is_random else count) if rare else ():
            if rare & case.reached:
                yield case
                rare, room = _rare_branches(base, reached), room - 1
                if not (rare and room):
                    return

    def _case(self, at: int, made: Input) -> Case:
        case = self._answer(self._bases[at], made.args)
        has_no_choice = any(isinstance(x, str) and x == NO_CHOICE for x in made.args.values())
        may_refuse = isinstance(case.original, LiveOriginal) and (
            has_no_choice or _makes_do(case.original, made)
        )
        return replace(case, base=at, kinds=made.kinds, changed=made.changed, may_refuse=may_refuse)

    def _answer(self, base: LiveOriginal, args: Mapping[str, Any]) -> Case:
        is_huge = any(is_number(x) and abs(x) > 1e5 for x in args.values())
        if (self._costly >= _MOST_COSTLY and is_huge) or self._costly >= 2 * _MOST_COSTLY:
            return Case(args)
        try:
            original = base.with_args(args, min(base.loaded.time_limit or _SECONDS, _SECONDS))
        except RCrash:
            self._costly += 1
            base.loaded.call("limit_memory", _MEGABYTES)
            return Case(args)
        except CodeError as error:
            case = refused(args, error, base.loaded)
            # R may have failed on unlucky draws, which the port cannot be given.
            return case if not base.is_random or base.always_fails(args) else Case(args)
        if _size(original) > max(100 * _size(base), 100_000):
            self._costly += self._costly < _MOST_COSTLY
            return Case(args)
        return Case(args) if original.has_recycled and not base.warnings else Case(args, original)

    def shrunk(self, case: Case, fails_alike: Callable[[Case], bool]) -> Case:
        """Return the smallest case that can be made of this one, and that `fails_alike`."""
        at = case.base or 0
        inputs, tries = self._inputs[at], 15 if self._bases[at].is_random else 150
        seen = set[bytes]()
        while True:
            for args in shrinking.smaller(case.args, inputs):
                made = inputs.described(args, case.kinds & {"scales"})
                if not (made and _is_new(made, seen)):
                    continue
                if len(seen) > tries:
                    return case
                if fails_alike(other := self._case(at, made)):
                    case = other
                    break
            else:
                return case

    def refuse_if_empty(self, fixed: Collection[str]) -> None:
        """Stop at a name in `fixed` that is no argument, or if nothing is left to vary."""
        base = self._bases[0]
        known = [*base.args, *base.loaded.formals, *Reading.of(base.read_source()).defaults]
        _refuse_unknown(fixed, known)
        if not self.varied:
            raise InputError(
                "--explore needs an argument to vary: a number, a vector, a table or an option."
            )


@dataclass
class RecordedDomain:
    """The generated inputs that a recording holds. An old one only counts those that R rejected."""

    recorded: Sequence[Case]
    varied: list[str]
    without: list[str]
    unlisted: int = 0

    def cases(self) -> Iterator[Case]:
        return iter(self.recorded)

    def shrunk(self, case: Case, fails_alike: Callable[[Case], bool]) -> Case:
        return case

    def narrowed(self, fixed: Collection[str], without: Collection[str]) -> "RecordedDomain":
        """Return it without the inputs that change `fixed`, or that are of the kinds `without`."""
        _refuse_unknown(
            fixed, [*self.varied, *(x for case in self.recorded[:1] for x in case.args)]
        )
        held = set(map(python_name, fixed))
        kept = [
            case
            for case in self.recorded
            if case.kinds.isdisjoint(without) and held.isdisjoint(map(python_name, case.changed))
        ]
        varied = [name for name in self.varied if python_name(name) not in held]
        return RecordedDomain(
            kept, varied, [*dict.fromkeys([*self.without, *without])], self.unlisted
        )


@dataclass(frozen=True)
class RSide:
    """All that a port is compared with."""

    profile: Profile
    given: list[Case]  # one that the user gave, or several that were harvested
    domain: Domain | RecordedDomain | None = None


def _refuse_unknown(fixed: Collection[str], known: Collection[str]) -> None:
    for name in fixed:
        if python_name(name) not in map(python_name, known):
            raise InputError(f"--fixed: there is no argument `{name}`. {nearest(name, known)}")


def _inputs_like(base: LiveOriginal, fixed: Collection[str], without: Collection[str]) -> Inputs:
    same_length = [name for name, made in base.loaded.objects.items() if not made.is_resizable]
    reading, is_harvested = Reading.of(base.read_source()), bool(base.profile.package)
    return Inputs(base.args, reading, [*fixed, *base.code], without, same_length, is_harvested)


def _is_new(made: Input, seen: set[bytes]) -> bool:
    """Return whether an input is not among those `seen`, which it then joins."""
    digest = hashlib.sha256()
    for name, value in made.args.items():
        digest.update(name.encode())
        for part in columns_of(value) if is_data(value) else [value]:
            is_numeric = isinstance(part, np.ndarray) and part.dtype.kind in "biuf"
            digest.update(part.tobytes() if is_numeric else ascii(as_json(part)).encode())
    key = digest.digest()
    is_new = key not in seen
    seen.add(key)
    return is_new


def _rare_branches(base: Original, reached: Counter[int]) -> set[int]:
    numbered = enumerate(base.profile.branches, 1)
    return {at for at, x in numbered if reached[x.within] and reached[at] < _OFTEN}


def _size(original: Original) -> int:
    reply = original.run(0, "sites")
    return reply.draw_log.size + sum(leaf.values.size for leaf in leaves(reply.value))


def _makes_do(original: LiveOriginal, made: Input) -> bool:
    """Return whether R takes unequal lengths only by recycling, cutting short or running out."""
    lengths = {name: len(x) for name, x in made.args.items() if is_data(x)}
    if "lengths" not in made.kinds or len(set(lengths.values())) < 2:
        return False
    value = original.run(0, "sites").value
    has_missing = any(x.values.dtype == float and np.isnan(x.values).any() for x in leaves(value))
    if has_missing and "unequal" in made.kinds:
        return True
    for length in max(lengths.values()), min(lengths.values()):
        equal = {
            name: rows_of(made.args[name], np.arange(length) % n) for name, n in lengths.items()
        }
        with suppress(CodeError):
            if are_same(
                value, original.with_args(made.args | equal, _SECONDS).run(0, "sites").value
            ):
                return True
    return False
