"""Finding the replicates that the warnings of a call on a block are about.

A fit names the rows of its own data that it had trouble with. Those need not be the block's rows:
a method may fit a subset of its replicates, or thirty resamples of each. So the method is called
again on some replicates, to see which problems they bring along. Such calls change no result.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from twinsim.engine.functions.batch import Problems
from twinsim.engine.functions.python import message_of

SOMEWHERE = "(somewhere in the block that starts here, so the count is a lower bound)"
FAILED_SOMEWHERE = "(a fit failed, and its replicate is not counted as failed)"
_ENOUGH_TO_CONFIRM = 32  # replicates


class Caught(NamedTuple):
    """One warning of a call."""

    kind: str  # "failed", "warned" or "message"
    text: str
    # A UserWarning is somebody's word on the data, and worth a search. NumPy's, such as that of a
    # division in the unused branch of `np.where`, are often harmless and come in most replicates.
    is_searched_for: bool
    rows: Sequence[int] = ()  # if it is from a fit, the rows that it is about
    fitted: int = 0  # and how many rows were fitted

    @staticmethod
    def read(warning: Any) -> "Caught":
        if all(hasattr(warning, name) for name in ("problem", "text", "rows", "count")):
            return Caught(warning.problem, warning.text, True, warning.rows, warning.count)
        is_numpys = type(warning).__module__.startswith("numpy")
        is_searched_for = isinstance(warning, UserWarning) and not is_numpys
        return Caught("warned", message_of(warning), is_searched_for)


class UntraceableError(Exception):
    """A call on a part of the block did not give that part's results again."""


# Calls the method on some rows of the block, and returns its warnings.
CallAgain = Callable[[np.ndarray], list[Caught]]


def locate(caught: list[Caught], undefined: np.ndarray, again: CallAgain) -> Problems:
    """Return the problems by row of the block. `undefined` marks the rows with a NaN result."""
    rows = np.arange(len(undefined))
    problems = Problems()
    searched = [each for each in caught if each.is_searched_for]
    try:
        if len(rows) == 1 or _are_in_order(searched, len(rows), again):
            _enter(problems, caught, rows, lambda each: each.is_searched_for or len(rows) == 1)
        else:
            _halve(problems, caught, rows, again, {each.text for each in caught})
    except UntraceableError:
        problems = Problems()
        _enter(problems, caught, rows, lambda each: _may_be_in_order(each, undefined))
    return problems


def _are_in_order(caught: list[Caught], count: int, again: CallAgain) -> bool:
    """Test whether each fit had its rows in equal runs, one run for each replicate in turn.

    If so, the replicates that this points to have the same problems again, in the same places of
    their runs, when they make up a block of their own in another order.
    """
    if any(not each.fitted or each.fitted % count for each in caught):
        return False
    for kind in dict.fromkeys(each.kind for each in caught):
        own = [each for each in caught if each.kind == kind and len(each.rows) < each.fitted]
        expected = set(_places(own, np.arange(count)))
        rows = np.unique([row for row, *_ in expected]).astype(int)
        # With one row for each replicate, the order changes neither a count nor a result.
        if kind != "failed" and all(each.fitted == count for each in own):
            rows = rows[:: len(rows) // _ENOUGH_TO_CONFIRM + 1]
        if len(rows) == count:
            rows = rows[:-1]  # Recorded draws can be handed out only to a smaller block.
        if len(rows):
            asked = set(rows.tolist())
            rows = np.roll(rows, 1)
            found = set(_places(again(rows), rows))
            if not {place for place in expected if place[0] in asked} <= found:
                return False
    return True


def _places(caught: list[Caught], rows: np.ndarray) -> Iterator[tuple[int, int, int, str, str]]:
    """Yield each problem's replicate, place in its run and run's length, if fits are in order."""
    for each in caught:
        run, rest = divmod(each.fitted, len(rows))
        for row in () if rest else each.rows:
            yield int(rows[row // run]), row % run, run, each.kind, each.text


def _may_be_in_order(caught: Caught, undefined: np.ndarray) -> bool:
    """Where nothing can be tested, trust a fit of one row per replicate, unless NaN lie elsewhere.

    The alternative would leave results that were made from a failed fit, as `p < 0.05` can be.
    """
    if caught.fitted != len(undefined):
        return False
    named = np.isin(np.arange(caught.fitted), caught.rows)
    return bool(caught.kind != "failed" or undefined[named].all() or not undefined[~named].any())


def _halve(
    problems: Problems, caught: list[Caught], rows: np.ndarray, again: CallAgain, texts: set[str]
) -> None:
    """Halve the rows until each warning is down to its replicate.

    `texts` are those of the whole block, since a fit of fewer rows may have further complaints.
    """
    caught = [each for each in caught if not each.fitted or each.text in texts]
    if len(rows) == 1 or not any(each.is_searched_for for each in caught):
        _enter(problems, caught, rows, lambda _: len(rows) == 1)
        return
    before = problems.count()
    for half, own in _halves_to_search(caught, rows, again):
        _halve(problems, own, half, again, texts)
    if problems.count() == before:  # The halves have none of them, so they count once together.
        _enter(problems, caught, rows, lambda _: False)


def _halves_to_search(
    caught: list[Caught], rows: np.ndarray, again: CallAgain
) -> list[tuple[np.ndarray, list[Caught]]]:
    """Return halves with their warnings. If one has all of the fits' problems, the other has none.

    That saves calls, and serves a method that fails on a part with nothing in it to fit.
    """
    found = []
    for half in np.array_split(rows, 2):
        with suppress(UntraceableError):
            own = again(half)
            if all(each.fitted for each in caught) and _counted(caught) <= _counted(own):
                return [(half, own)]
            found.append((half, own))
    if len(found) < 2:
        raise UntraceableError
    return found


def _counted(caught: list[Caught]) -> Counter[str]:
    return Counter(each.text for each in caught for _ in each.rows)


def _enter(
    problems: Problems, caught: list[Caught], rows: np.ndarray, is_located: Callable[[Caught], bool]
) -> None:
    """Enter the warnings of a call on `rows`. Those that are not located count once together."""
    for each in filter(is_located, caught):
        run = each.fitted // len(rows)
        # A method that fits many samples of a replicate may well do without some, as in a loop.
        kind = "warned" if each.kind == "failed" and run > 1 else each.kind
        for row in [row // run for row in each.rows] if run else [0]:
            getattr(problems, kind).setdefault(int(rows[row]), each.text)
    unlocated = [each for each in caught if not is_located(each)]
    if messages := [each for each in unlocated if each.kind == "message"]:
        _enter_somewhere(problems.message, messages[0].text, rows)
    if failures := [each for each in unlocated if each.kind == "failed"]:
        _enter_somewhere(problems.warned, f"{failures[0].text} {FAILED_SOMEWHERE}", rows)
    elif warnings := [each for each in unlocated if each.kind == "warned"]:
        _enter_somewhere(problems.warned, warnings[0].text, rows)


def _enter_somewhere(texts: dict[int, str], text: str, rows: np.ndarray) -> None:
    """Enter a warning once, unless that could count a replicate that is counted already."""
    counted = [row for row in texts if rows[0] <= row <= rows[-1]]
    if counted:
        texts[min(counted)] += f"; also {text} {SOMEWHERE}"
    else:
        texts[int(rows[0])] = f"{text} {SOMEWHERE}"
