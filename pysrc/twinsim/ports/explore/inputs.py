"""Arguments like the given ones: first those that the R source calls for, then random ones.

Nothing here knows the port, so a recording holds the very inputs that a live check tries.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from twinsim.names import python_name
from twinsim.ports.arguments.data import same
from twinsim.ports.explore import scalars
from twinsim.ports.explore.columns import SCALES, ColumnMaker, Style, is_symmetric, symmetric_like
from twinsim.ports.explore.kinds import (
    columns_of,
    is_data,
    is_measured,
    is_number,
    is_within_bounds,
    kinds_in,
    with_columns,
)
from twinsim.ports.explore.reading import Reading
from twinsim.ports.seeds import is_seed_name

_USUAL_CELLS, _MOST_CELLS = 300, 50_000  # of one argument: by chance, and at a constant of R's
_COUNT_NAMES = ("n", "N", "len", "length", "size", "nobs")
_SPECIAL = (("ties",), ("missing",), ("constant",), ("ties", "missing"))

Split = tuple[str, ...]  # arguments that get another length than those that were as long


class Input(NamedTuple):
    args: dict[str, Any]
    changed: tuple[str, ...]
    kinds: frozenset[str]


class Inputs:
    """Arguments like `given`.

    Those in `fixed` stay as they are, those in `same_length` keep their length, and none becomes
    one of the kinds `without`. A given word stays too, unless `vary_words` is set.
    """

    def __init__(
        self,
        given: Mapping[str, Any],
        reading: Reading,
        fixed: Collection[str] = (),
        without: Collection[str] = (),
        same_length: Collection[str] = (),
        vary_words: bool = False,
    ) -> None:
        self.given, self._reading, self._without = given, reading, without
        held = set(map(python_name, fixed))
        free = [name for name in given if python_name(name) not in held and not is_seed_name(name)]
        data = [name for name in free if is_data(given[name])]
        self._symmetric = [name for name in data if is_symmetric(given[name])]
        self._choices: dict[str, list[Any]] = {}  # for each argument that is a single value
        self._at_constants: dict[str, list[Any]] = {}
        for name in free:
            words = scalars.words_among(reading.choices.get(name, []))
            if isinstance(given[name], int | float):
                self._add_single(name, given[name], scalars.near(given[name], not data), bool(data))
            elif vary_words and words and type(given[name]) is str:
                self._add_single(name, None, [*words, scalars.NO_CHOICE], bool(data))
        taken = held | set(map(python_name, given))
        for name, default, others in scalars.options_in(reading):
            if not (python_name(name) in taken or is_seed_name(name) or "options" in without):
                self._add_single(name, default, others, has_data=True)
        self._makers = {
            name: self._makers_for(name) for name in data if name not in self._symmetric
        }
        self._groups: dict[int, list[str]] = {}  # by their given length
        for name in self._makers:
            self._groups.setdefault(len(given[name]), []).append(name)
        # A length stays if it is also that of an argument that stays, or a matrix's width.
        arrays = {name: x for name, x in given.items() if is_data(x)}
        pinned = {x.shape[1] for x in arrays.values() if isinstance(x, np.ndarray) and x.ndim == 2}
        pinned |= {len(x) for name, x in arrays.items() if name not in data or name in same_length}
        self.resizable = [
            names
            for length, names in self._groups.items()
            if length not in pinned and "lengths" not in without
        ]
        self.varied = [*data, *self._choices]

    def _add_single(self, name: str, value: Any, others: list[Any], has_data: bool) -> None:
        at_constants = scalars.at_constants(name, value, self._reading, has_data)
        if others or at_constants:
            self._choices[name], self._at_constants[name] = others or at_constants, at_constants

    def _makers_for(self, name: str) -> list[ColumnMaker]:
        defaults = (x[0] for x in self._reading.defaults.values() if len(x) == 1)
        thresholds = [float(x) for x in (*self.given.values(), *defaults) if is_number(x)]
        thresholds = [*self._reading.own_values(name), *thresholds]
        distinct = "ties" in self._without
        return [
            ColumnMaker(column, thresholds, distinct) for column in columns_of(self.given[name])
        ]

    def described(self, args: Mapping[str, Any], known: Collection[str] = ()) -> Input | None:
        """Return arguments with what is new in them; None if nothing is, or it is ruled out."""
        args = dict(args)
        for name in (name for name in _COUNT_NAMES if name in self._choices and name in self.given):
            if group := self._groups.get(self.given[name]):
                args[name] = len(args[group[0]])
        changed = tuple(
            name
            for name, x in args.items()
            if name not in self.given or not same(x, self.given[name])
        )
        kinds = frozenset({*kinds_in(args, self.given, changed), *known})
        return Input(args, changed, kinds) if changed and kinds.isdisjoint(self._without) else None

    def planned(self, rng: Generator) -> Iterator[Input | None]:
        """Yield the inputs that are always tried, the most telling first."""
        options = [
            {name: choice}
            for name, choices in self._choices.items()
            for choice in (choices[:2] if is_number(choices[0]) else choices)
        ]
        numbers = [{name: x} for name, found in self._at_constants.items() for x in found]
        lengths = list(self._at_lengths(rng))
        changes = itertools.chain(
            options, _in_turn(lengths, numbers), self._smallest(rng), self._at_values(rng)
        )
        # A rule for small samples often holds under one option only.
        pairs = ({**length, **option} for length in lengths for option in options)
        for change in itertools.chain(changes, pairs):
            yield self.described({**self.given, **change})

    def _at_lengths(self, rng: Generator) -> Iterator[dict[str, Any]]:
        everything = [name for names in self.resizable for name in names]
        together = [*self.resizable, everything] if len(self.resizable) > 1 else self.resizable
        for length in self._lengths_of_r():
            for names in together:
                if length <= self._longest(names, _MOST_CELLS):
                    yield self._data(rng, dict.fromkeys(names, length), Style())
        for names in self.resizable:
            if any(map(self._reading.asks_if_empty, names)):
                yield self._data(rng, dict.fromkeys(names, 0), Style())

    def _lengths_of_r(self) -> list[int]:
        found = (int(x) for length in self._reading.lengths() for x in scalars.beside(length, True))
        return [length for length in dict.fromkeys(found) if length]

    def _longest(self, names: Sequence[str], cells: int) -> int:
        return max(cells // sum(len(self._makers[name]) for name in names), 2)

    def _smallest(self, rng: Generator) -> Iterator[dict[str, Any]]:
        """Yield the plainest data of each kind, on which a failure is easy to follow."""
        names = [name for names in self.resizable for name in names]
        for kinds, length in itertools.product([(), *_SPECIAL[:3]], (1, 2, 3, 4)) if names else ():
            style = Style(kinds, is_plain=True, is_first=True)
            yield self._data(rng, dict.fromkeys(names, length), style)

    def _at_values(self, rng: Generator) -> Iterator[dict[str, Any]]:
        """Yield data with one value at or beside a constant of R's, and data centred on it."""
        own = [(name, x, True) for name in self._makers for x in self._reading.own_values(name)]
        loose = [(name, x, False) for x in self._reading.loose_values() for name in self._makers]
        for name, constant, is_own in own + loose:
            columns = columns_of(self.given[name])
            for at in [at for at, column in enumerate(columns) if is_measured(column)][:4]:
                for column in _reaching(rng, columns[at], constant, is_own):
                    changed = [*columns[:at], column, *columns[at + 1 :]]
                    yield {name: with_columns(self.given[name], changed)}

    def splits(self) -> Iterator[Split]:
        """Yield the ways in which arguments of one length could have two."""
        for names in self.resizable if "unequal" not in self._without else ():
            for size in range(1, min(len(names), 3)):
                yield from itertools.islice(itertools.combinations(names[1:], size), 6)
            if len(names) > 3:
                yield (names[0],)

    def unequal(self, rng: Generator, split: Split, more: int) -> Input | None:
        """Return data in which those of `split` are longer by `more`, or else shorter."""
        [names] = [names for names in self.resizable if split[0] in names]
        length = int(np.clip(len(self.given[split[0]]), 7, 40))
        lengths = {name: length + more * (name in split) for name in names}
        return self.described({**self.given, **self._data(rng, lengths, Style())})

    def random(self, rng: Generator, splits: Sequence[Split]) -> Input | None:
        """Return one random input. `splits` are those that R is known to accept."""
        style = self._style(rng)
        split = splits[int(rng.integers(len(splits)))] if splits and rng.random() < 0.5 else ()
        lengths: dict[str, int] = {}
        for given_length, names in self._groups.items():
            if len(self._groups) > 1 and rng.random() < 0.25:
                continue  # A short vector may be a setting, of which R accepts few others.
            length, other = given_length, given_length
            if names in self.resizable:
                length, other = self._length(rng, names), self._length(rng, names)
            lengths |= {name: other if name in split else length for name in names}
        args = {**self.given, **self._data(rng, lengths, style)}
        for name in self._symmetric:
            args[name] = symmetric_like(rng, self.given[name]) * style.scale[0]
        args |= self._singles(rng, style)
        is_scaled = style.scale != (1, 0) and bool(self._groups or self._symmetric)
        return self.described(args, ["scales"] if is_scaled else [])

    def _style(self, rng: Generator) -> Style:
        styles = [Style(), Style(), Style(), Style(is_plain=True)]
        styles += [
            Style(kinds, is_plain=bool(rng.integers(2)))
            for kinds in _SPECIAL
            if set(kinds).isdisjoint(self._without)
        ]
        if "scales" not in self._without:
            styles.append(Style(is_plain=True, scale=SCALES[rng.integers(len(SCALES))]))
        return styles[rng.integers(len(styles))]

    def _length(self, rng: Generator, names: Sequence[str]) -> int:
        longest = self._longest(names, _USUAL_CELLS)
        of_r = [x for x in self._lengths_of_r() if x <= max(longest, 250)]
        ranges: list[Sequence[int]] = [range(1, 6), range(3, 13), range(5, 41)]
        ranges += [[len(self.given[names[0]])], range(8, longest + 9)]
        if of_r and rng.random() < 0.25:
            return int(rng.choice(of_r))
        chosen = ranges[rng.choice(len(ranges), p=[0.2, 0.3, 0.3, 0.1, 0.1])]
        return min(chosen[int(rng.integers(len(chosen)))], longest)

    def _data(self, rng: Generator, lengths: Mapping[str, int], style: Style) -> dict[str, Any]:
        has_several = sum(map(len, self._makers.values())) > 1
        spared = replace(style, kinds=(), scale=(1, 0))
        made = {}
        for name, length in lengths.items():
            columns = [
                maker.make(rng, length, spared if has_several and rng.random() < 1 / 3 else style)
                for maker in self._makers[name]
            ]
            made[name] = with_columns(self.given[name], columns)
        return made

    def _singles(self, rng: Generator, style: Style) -> dict[str, Any]:
        """Most inputs have no further option, since the port may lack it."""
        with_options, factor = rng.random() < 0.4, style.scale[0]
        chosen = {}
        for name, choices in self._choices.items():
            is_given = name in self.given
            chance = 0.5 * with_options if not is_given else 0.5 if self._groups else 0.8
            if rng.random() < chance:
                if self._at_constants[name] and rng.random() < 0.3:
                    choices = self._at_constants[name]
                valid = [choice for choice in choices if choice != scalars.NO_CHOICE]
                chosen[name] = valid[rng.integers(len(valid))]
            given: Any = self.given.get(name)
            can_scale = type(given) is float and (factor < 1 or not 0 < given < 1)
            if can_scale and not self._groups and rng.random() < 0.5:
                chosen[name] = chosen.get(name, given) * factor
        return chosen


def _in_turn(*lists: Sequence[Any]) -> Iterator[Any]:
    """Yield an item of each list in turn, so that a limit on inputs spares the first of all."""
    return (x for items in itertools.zip_longest(*lists) for x in items if x is not None)


def _reaching(
    rng: Generator, column: np.ndarray, constant: float, is_own: bool
) -> Iterator[np.ndarray]:
    """Yield changed copies of a column. Only a constant that `is_own` may take it out of bounds."""
    present = column[np.isfinite(column)]
    if not present.size or abs(constant) > 2**31:
        return
    is_whole = not (present % 1).any() and (
        column.dtype != float or not is_own or constant % 1 == 0
    )
    middle = np.sort(present)[present.size // 2]
    for value in scalars.beside(constant, is_whole):
        one = column.copy()
        one[rng.integers(len(one))] = value
        centred = (column - middle + value).astype(column.dtype)
        for changed in (one, centred, np.full_like(column, value))[: 3 if is_own else 2]:
            if is_own or is_within_bounds(changed, column):
                yield changed
