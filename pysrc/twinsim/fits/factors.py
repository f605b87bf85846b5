"""The R functions that make factors in a formula, with each replicate's own levels."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from twinsim.fits.columns import Column, Kind, label, occurring, positions
from twinsim.fits.operands import (
    column,
    constants,
    extremes,
    flag,
    is_integer,
    is_missing,
    numbers,
    rising_numbers,
    whole_number,
)
from twinsim.fits.problems import FitRefusal, Problems

_MOST_LABEL_DIGITS = 12  # R's limit for the names of intervals


def spelt_out(source: Column) -> Column:
    """Turn numbers into text, with the levels in rising order. Other columns have levels."""
    if source.kind != "number":
        return source
    found = np.unique(source.values[~np.isnan(source.values)])
    texts = [label(int(number) if source.integer else number) for number in found]
    # Numbers that agree in 15 digits have the same text, and so are one level.
    places = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    codes = np.array([*(places[text] for text in texts), np.nan])
    return Column(codes[np.searchsorted(found, source.values)], "text", tuple(places))


def recoded(source: Column, levels: Sequence[str | None]) -> np.ndarray:
    """Return each value's position among other levels, or NaN if it is not among them."""
    places = {level: i for i, level in enumerate(levels)}
    codes = [places.get(level, np.nan) for level in source.levels]
    return np.array([*codes, np.nan])[positions(source.values, len(codes))]


def level_numbers(source: Column) -> np.ndarray:
    """Number a factor's values from 1. Each replicate counts only the levels that it has."""
    assert source.known is not None
    counted = np.pad(source.known.cumsum(axis=1), [(0, 0), (0, 1)])
    codes = np.take_along_axis(counted, positions(source.values, len(source.levels)), axis=1)
    return np.where(np.isnan(source.values), np.nan, codes)


def _without_unused(source: Column) -> Column:
    """Make a factor that has, in each replicate, the levels that occur there."""
    texts = spelt_out(source)
    kind: Kind = "ordered" if source.kind == "ordered" else "factor"
    return texts._replace(kind=kind, known=occurring(texts.values, len(texts.levels)))


def _with_all_levels(codes: np.ndarray, levels: tuple[str, ...]) -> Column:
    return Column(codes, "factor", levels, np.ones((1, len(levels)), bool))


def factor(
    x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = None, problems: Problems
) -> Column:
    """Compute R's `factor`. Without `levels`, each replicate has those that occur in it."""
    source = column(x)
    made = _without_unused(source) if levels is None else _with_given_levels(source, levels)
    if labels is not None:
        made = _labelled(made, labels, problems)
    is_ordered = source.kind == "ordered" if ordered is None else flag(ordered, "`ordered`")
    return made._replace(kind="ordered" if is_ordered else "factor")


def _with_given_levels(source: Column, levels: Any) -> Column:
    wanted = [level for level in constants(levels) if not is_missing(level)]
    names = tuple(map(label, wanted))
    if len(set(names)) < len(names):
        raise FitRefusal(f"A factor is given the same level twice: {', '.join(names)}.")
    if is_integer(source) and not any(isinstance(level, str) for level in wanted):
        # R matches integers and logicals by their value, and all else by its text.
        codes = np.full(source.values.shape, np.nan)
        for code, level in enumerate(wanted):
            codes[source.values == level] = code
    else:
        codes = recoded(spelt_out(source), names)
    return _with_all_levels(codes, names)


def _labelled(source: Column, labels: Any, problems: Problems) -> Column:
    """Rename each replicate's levels in their order. Levels with the same label become one."""
    assert source.known is not None
    given, counts = constants(labels), source.known.sum(axis=1, keepdims=True)
    if not given or any(map(is_missing, given)):
        raise FitRefusal("The `labels` of a factor must not be missing.")
    names, codes = tuple(map(label, given)), level_numbers(source) - 1
    if len(names) == 1:  # R numbers a lone label, unless the level is alone too.
        places = np.arange(counts.max() + 1)
        levels = (names[0], *(f"{names[0]}{place}" for place in places[1:]))
        known = np.where(counts == 1, places == 0, (places > 0) & (places <= counts))
        return Column(codes + (counts != 1), "factor", levels, known)
    text = f"factor(): there are {len(names)} labels, but another number of levels"
    problems.fail(counts[:, 0] != len(names), text)
    distinct = tuple(dict.fromkeys(names))
    return _with_all_levels(recoded(Column(codes, "text", names), distinct), distinct)


def ordered(x: Any, levels: Any = None, labels: Any = None, *, problems: Problems) -> Column:
    return factor(x, levels, labels, ordered=True, problems=problems)


def as_factor(x: Any) -> Column:
    source = column(x)
    return source if source.is_factor else _without_unused(source)


def as_ordered(x: Any) -> Column:
    source = column(x)
    return source if source.kind == "ordered" else _without_unused(source)._replace(kind="ordered")


def relevel(x: Any, ref: Any, *, problems: Problems) -> Column:
    """Put a level first, which is given by its name or by its place in each replicate.

    The second level need not be the same in all replicates. So each baseline is listed before all
    the levels, and a replicate has its own baseline there and not in the old place.
    """
    source = as_factor(x)
    if source.kind == "ordered":
        raise FitRefusal("relevel() needs an unordered factor.")
    assert source.known is not None
    if isinstance(ref, str):
        is_baseline = source.known & (np.array(source.levels, str) == ref)
    else:
        ref = whole_number(ref, "Unless it is text, the `ref` of relevel()", least=1)
        is_baseline = source.known & (source.known.cumsum(axis=1) == ref)
    problems.fail(~is_baseline.any(axis=1), f"relevel(): {ref!r} is not an existing level")
    count = len(source.levels)
    known = np.hstack([is_baseline, source.known & ~is_baseline])
    is_moved = source.values == (is_baseline * np.arange(count)).sum(axis=1, keepdims=True)
    codes = np.where(is_moved, source.values, source.values + count)
    return _without_unknown(Column(codes, "factor", source.levels * 2, known))


def _without_unknown(source: Column) -> Column:
    """Drop the levels that no replicate has."""
    assert source.known is not None
    kept = source.known.any(axis=0)
    places = np.append(np.where(kept, kept.cumsum() - 1, np.nan), np.nan)
    levels = tuple(source.levels[i] for i in np.flatnonzero(kept))
    codes = places[positions(source.values, len(source.levels))]
    return Column(codes, source.kind, levels, source.known[:, kept])


def interaction(*parts: Any, drop: Any = False, sep: Any = ".", lex_order: Any = False) -> Column:
    """Compute R's `interaction`, in whose levels the first factor changes fastest."""
    if not parts or not isinstance(sep, str):
        raise FitRefusal("interaction() needs one or more columns, and text as its `sep`.")
    cross = partial(_crossed, sep, flag(lex_order, "`lex.order`"))
    joint = reduce(cross, map(as_factor, parts))._replace(kind="factor")
    if len(set(joint.levels)) < len(joint.levels):
        raise FitRefusal(
            "interaction() would give two levels the same name. Choose another `sep`, and give "
            "relevel() a level's name, not its number."
        )
    return _without_unused(joint) if flag(drop, "`drop`") else joint


def _crossed(sep: str, first_is_slow: bool, first: Column, second: Column) -> Column:
    slow, fast = (first, second) if first_is_slow else (second, first)
    assert slow.known is not None
    assert fast.known is not None
    pairs = [(a, b) if first_is_slow else (b, a) for a in slow.levels for b in fast.levels]
    known = slow.known[:, :, None] & fast.known[:, None]
    codes = slow.values * len(fast.levels) + fast.values
    return Column(codes, "factor", tuple(map(sep.join, pairs)), known.reshape(len(known), -1))


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
    *,
    problems: Problems,
) -> Column:
    """Compute R's `cut`, at given breaks or into a number of equal intervals."""
    values, ends = numbers(x), rising_numbers(breaks, "The `breaks` of cut()")
    is_closed, right = flag(include_lowest, "`include.lowest`"), flag(right, "`right`")
    if ends.size < 2:
        count = whole_number(constants(breaks)[0] if ends.size else 0, "A lone `breaks`", least=2)
        ends = _equal_intervals(values, count)
        problems.fail(~np.isfinite(ends).all(axis=1), "cut(): the values have no finite range")
    problems.fail((ends[:, 1:] == ends[:, :-1]).any(axis=1), "cut(): the breaks are not unique")
    codes, count = _intervals(values, ends, right, is_closed), ends.shape[1] - 1
    if labels is False:
        return Column(codes + 1, integer=True)
    if labels is None:
        digits = whole_number(dig_lab, "`dig.lab`", least=1)
        labels = _shared_interval_names(ends, digits, right, is_closed, problems)
    elif len(constants(labels)) != count:
        raise FitRefusal(f"cut() has {count} intervals, but another number of `labels`.")
    numbered = Column(codes, integer=True)
    return factor(numbered, list(range(count)), labels, ordered=ordered_result, problems=problems)


def _equal_intervals(values: np.ndarray, count: int) -> np.ndarray:
    """Divide each replicate's range, and move the outer breaks out by a thousandth of it."""
    low, high = extremes(values).T[:, :, None]
    is_constant = low == high
    margin = np.where(is_constant, np.where(low == 0, 1, abs(low)), high - low) / 1000
    first, last = low - is_constant * margin, high + is_constant * margin
    ends = first + np.arange(count + 1) * ((last - first) / count)
    ends[:, :1], ends[:, -1:] = low - margin, high + margin
    return ends


def _intervals(values: np.ndarray, ends: np.ndarray, right: bool, is_closed: bool) -> np.ndarray:
    """Number each value's interval from 0, with NaN for a value that is in none."""
    is_past, last = np.greater if right else np.greater_equal, ends.shape[1] - 2
    codes = np.full(values.shape, -1.0)
    for end in ends.T:
        codes += is_past(values, end[:, None])
    if is_closed:
        codes[values == (ends[:, :1] if right else ends[:, -1:])] = 0 if right else last
    return np.where((codes < 0) | (codes > last), np.nan, codes)


def _shared_interval_names(
    ends: np.ndarray, digits: int, right: bool, is_closed: bool, problems: Problems
) -> list[str]:
    """Name the intervals, which must have the same names in all replicates that have not failed."""
    sound = ends[problems.sound] if len(ends) > 1 and problems.sound.any() else ends[:1]
    first, *others = np.unique(sound, axis=0).tolist()
    names = _interval_names(first, digits, right, is_closed)
    if any(_interval_names(each, digits, right, is_closed) != names for each in others):
        raise FitRefusal(
            "cut() would name its intervals differently in each replicate, after the range of its "
            "values. Give it `labels`, or the breaks themselves."
        )
    return names


def _interval_names(ends: list[float], digits: int, right: bool, is_closed: bool) -> list[str]:
    """Write the breaks with as few digits as keep them apart, but with no fewer than `digits`."""
    upper_infinity = " Inf" if ends[0] == -np.inf else "Inf"  # R pads it to the width of -Inf.
    infinite = {-np.inf: "-Inf", np.inf: upper_infinity}
    for shown in range(digits, max(digits, _MOST_LABEL_DIGITS) + 1):
        texts = [infinite.get(end, f"{end + 0.0:.{shown}g}") for end in ends]
        if len(set(texts)) == len(texts):
            break
    else:
        return [f"Range_{number}" for number in range(1, len(ends))]
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if is_closed and right:
        names[0] = "[" + names[0][1:]
    elif is_closed:
        names[-1] = names[-1][:-1] + "]"
    return names
