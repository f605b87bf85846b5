"""Checking a port on further arguments: generated ones, or those that a recording holds."""

import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinsim.compare.verdict import FEWEST
from twinsim.errors import CodeError, InputError, nearest
from twinsim.names import python_name
from twinsim.ports.arguments.text import as_source, as_text
from twinsim.ports.deciding import Judge
from twinsim.ports.explain import notes
from twinsim.ports.explain.remarks import unreached
from twinsim.ports.explore.kinds import KINDS, is_data, size_of
from twinsim.ports.judge.disagreements import listed
from twinsim.ports.judge.trials import Trials
from twinsim.ports.limits import PortFailure
from twinsim.ports.original.interface import Original
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.result import PortCheck
from twinsim.ports.seeds import is_seed_name
from twinsim.ports.values.trees import leaves
from twinsim.r.session import RCrash

_INPUTS, _RANDOM_INPUTS = 400, 40  # Each input of a random function takes 30 calls.
_SECONDS, _MEGABYTES = 10, 2000  # for one call of R, since a count can be scaled up to billions
_MOST_COSTLY = 3


def varied_names(args: Mapping[str, Any], fixed: Collection[str]) -> list[str]:
    for name in fixed:
        if python_name(name) not in map(python_name, args):
            raise InputError(f"--fixed: there is no argument `{name}`. {nearest(name, args)}")
    names = [
        name
        for name, value in args.items()
        if (is_data(value) or isinstance(value, int | float)) and not is_seed_name(name)
        if python_name(name) not in map(python_name, fixed)
    ]
    if not names:
        raise InputError("--explore needs an argument to vary: a number, a vector or a data frame.")
    return names


class Domain:
    """R on generated arguments, with a count of those that it rejects."""

    def __init__(
        self, original: LiveOriginal, seed: int, fixed: Collection[str], without: Collection[str]
    ) -> None:
        self._original, self._seed = original, seed
        self.varied, self.without = varied_names(original.args, fixed), without
        self._largest = max(100 * _size(original), 100_000)
        self._count = _RANDOM_INPUTS if original.is_random else _INPUTS
        self.rejected = self._costly = 0

    def search(self, disagrees: Callable[[LiveOriginal], bool]) -> LiveOriginal | None:
        """The smallest that `disagrees`, which is asked once about each that R accepts."""
        from twinsim.ports.explore.searching import smallest
        from twinsim.ports.explore.strategies import Inputs

        known: dict[str | bytes, bool] = {}

        def once(args: dict[str, Any]) -> bool:
            varied = {name: args[name] for name in self.varied}
            key = as_source(varied) or pickle.dumps(varied)  # Levels of pd.cut have no source.
            if key not in known:
                # Shrinking gets as many inputs again as the search does, and a few more.
                within = len(known) < 2 * self._count + 100
                original = self._accepting(args) if within else None
                known[key] = bool(original and disagrees(original))
            return known[key]

        given = self._original.args
        objects = self._original.loaded.objects
        same_length = [name for name, made in objects.items() if not made.is_resizable]
        inputs = Inputs(given, self.varied, self.without, same_length)
        args = smallest(inputs, once, self._count, self._seed)
        return self._original.with_args(args) if args else None

    def _accepting(self, args: Mapping[str, Any]) -> LiveOriginal | None:
        numbers = [x for name in self.varied if (x := np.asarray(args[name])).dtype == float]
        if self._costly >= _MOST_COSTLY and any((abs(x) > 1e5).any() for x in numbers):
            return None
        limit = min(self._original.loaded.time_limit or _SECONDS, _SECONDS)
        try:
            self._original.loaded.call("limit_memory", _MEGABYTES)
            original = self._original.with_args(args, limit)
        except CodeError as error:
            self._costly += isinstance(error, RCrash)
            self.rejected += 1
            return None
        if _size(original) > self._largest:
            self._costly += 1
            return None
        return original


def _size(original: Original) -> int:
    reply = original.run(0, "sites")
    return reply.draw_log.size + sum(leaf.values.size for leaf in leaves(reply.value))


@dataclass
class RecordedDomain:
    """The generated arguments that a recording holds."""

    originals: Sequence[Original]
    varied: list[str]
    without: list[str]
    rejected: int

    def search(self, disagrees: Callable[[Original], bool]) -> Original | None:
        ordered = sorted(self.originals, key=lambda original: size_of(original.args))
        return next(filter(disagrees, ordered), None)


class Explorer:
    """`first` is the result on the given arguments. `alpha` is for all further ones together."""

    def __init__(self, trials: Trials, first: PortCheck, alpha: float) -> None:
        self._trials, self._first = trials, first
        self._alpha = alpha / (2 * _RANDOM_INPUTS + 100)
        self._results: list[PortCheck] = []
        self._failures: list[tuple[Original, PortCheck]] = []
        self._rejected = 0

    def explore(self, domain: Domain | RecordedDomain) -> PortCheck:
        failing = domain.search(self._disagrees)
        first, results, rejected = self._first, self._results, self._rejected + domain.rejected
        counts = {"compared": len(results), "rejected": rejected}
        reached = first.reached.union(*(result.reached for result in results))
        told = f"Generated inputs compared, varying {listed(domain.varied)}: {len(results):,}."
        told += f" Rejected by R, and so outside the domain: {rejected:,}."
        if domain.without:
            told += f" Ruled out: {', '.join(KINDS[kind] for kind in domain.without)}."
        branches = unreached(self._trials.original.profile.branches, set(reached))
        if failing:
            given = self._trials.original.args
            args, found = self._explained(failing)
            shown = " ".join(f"{name}={as_text(args[name]) or '…'}" for name in given)
            note = f"The given arguments {'fail' if first.verdict == 'differs' else 'pass'}. "
            note += f"The smallest that fail: {shown}. "
            note += found.note.removeprefix(f"{notes.NO_DRAWS} ")
            example, remarks = dict(args), (told, *found.remarks)
            found = replace(found, note=note, remarks=remarks, counterexample=example)
            return replace(found, explored=counts, unreached=branches)
        if first.verdict == "differs":
            example, remarks = dict(self._trials.original.typed_args()), (told, *first.remarks)
            return replace(first, counterexample=example, explored=counts, remarks=remarks)
        note, verdict = first.note.removesuffix(f" {notes.THESE_ARGUMENTS}"), first.verdict
        if loose := sum(result.verdict == "consistent" for result in results):
            told += f" On {loose:,} of them the draws did not pair, and tests found no difference."
        if excused := sum(result.excused for result in results):
            told += f" Among them, {excused:,} unequal values were excused as rounding noise."
        if not any(result.verdict in ("matches", "consistent") for result in results):
            verdict, note = "inconclusive", f"{note} But no generated input gave values to compare."
        found = replace(first, verdict=verdict, note=note, remarks=(told, *first.remarks))
        return replace(found, explored=counts, unreached=branches, excused=first.excused + excused)

    def _disagrees(self, original: Original) -> bool:
        if (result := self._judged(original, experiments=False)) is None:
            self._rejected += 1
            return False
        self._results.append(result)
        if result.verdict == "differs":
            self._failures.append((original, result))
        return result.verdict == "differs"

    def _explained(self, failing: Original) -> tuple[Mapping[str, Any], PortCheck]:
        """A failure and its arguments. It stands even if the port does not repeat it."""
        again = self._judged(failing, experiments=True)
        if again and again.verdict == "differs":
            return failing.typed_args(), again
        original, found = self._failures[-1]
        remarks = (*found.remarks, "A second try did not fail.")
        return original.typed_args(), replace(found, remarks=remarks)

    def _judged(self, original: Original, experiments: bool) -> PortCheck | None:
        """None if R rejects these arguments on some draws."""
        trials = self._trials.against(original)
        try:
            return Judge(trials, self._alpha, FEWEST, experiments).decide()
        except PortFailure as failure:
            if original.is_random and not _fails_alone(trials):
                return None
            last = str(failure).strip().rpartition("\n")[2]
            note = f"R gives a result, and the port fails: {last}"
            return PortCheck("differs", "same_draws", note)
        except CodeError:
            return None


def _fails_alone(trials: Trials) -> bool:
    """Both may fail on unlucky draws, so the port must fail often, and R never."""
    failures = 0
    for index in range(1, FEWEST + 1):
        try:
            trials.run(index, Pairing())
        except PortFailure:
            failures += 1
        except CodeError:
            return False
    return failures >= FEWEST / 2
