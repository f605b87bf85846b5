"""Making the recording of one export, within the limits on its calls, its time and its size."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.compare.noise import NUDGES
from twinsim.errors import CodeError, InputError
from twinsim.ports.explore.domain import Domain, RSide
from twinsim.ports.explore.kinds import cells_in, is_data
from twinsim.ports.harvest.choosing import spread, usual_vectors
from twinsim.ports.harvest.collecting import Call, Calls
from twinsim.ports.harvest.replaying import LeftOut, LoadedExport, replayed, with_default
from twinsim.ports.original.cases import Case
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.record.recorder import BRIEF, Cases, Effort
from twinsim.ports.record.recording import write_recording
from twinsim.ports.values.trees import are_same

MOST_CALLS = 25  # of one export. One that draws gets a fifth, since each is repeated 35 times.
_FURTHER_CALLS = 100  # that are tried past that limit, and kept if they reach a new branch
_MOST_BYTES = 5_000_000  # of a recording, after which nothing more is added
# The time to record an export's calls, beyond what they took in the examples and tests.
_SPARE_SECONDS, _SPARE_SECONDS_IF_EXPLORING = 0.1, 20.0
_EXPLORING_SECONDS = 60
_MOST_BASES = 4  # calls of different forms, from which inputs are generated
_QUICK = 0.02  # seconds, for a call that may as well be made again
_SLOW = 0.1  # seconds, which is more than a quick call takes even on a busy machine
_ONLY_IF_EXPLORING = "it draws and is slow, so only --explore records it"
_REPEATS = 40  # about how often a call that draws is made
_WITHOUT_SPARES = BRIEF._replace(moves_all=False)


@dataclass(frozen=True)
class Settings:
    explore: bool
    max_calls: int
    about: Mapping[str, Any]  # the entries that all recordings share


@dataclass
class Recorded:
    """What became of the calls of one export."""

    name: str
    seen: int
    left_out: Counter[str]  # by the reason
    functions: list[str]  # those of the package that it can reach
    kept: int = 0
    refused: int = 0  # by R, which a check with `rejects` uses
    generated: int = 0
    limits: list[str] = field(default_factory=list)  # what was cut short, in words
    reached: set[int] = field(default_factory=set)  # by the numbers in the whole package


class ExportRecorder:
    def __init__(self, export: LoadedExport, calls: Calls, settings: Settings) -> None:
        self._export, self._calls, self._settings = export, calls, settings
        functions = list(dict.fromkeys(branch.file for branch in export.profile.branches))
        self._outcome = Recorded(export.name, calls.seen, Counter(calls.left_out), functions)
        self._cases, self._answered, self._reached = Cases(), list[Case](), set[int]()
        self._vectors = usual_vectors(x for x in calls.distinct.values() if not x.has_failed)

    def record(self, path: Path) -> Recorded:
        """Write the recording, if any call could be kept."""
        calls, outcome = self._calls.distinct.values(), self._outcome
        self._add_spread([call for call in calls if not call.has_failed], "calls")
        self._add_spread([call for call in calls if call.has_failed], "calls that R refuses")
        if self._answered and self._settings.explore:
            self._add_untried_defaults()
        outcome.kept, outcome.refused = len(self._answered), len(self._cases.refused)
        if self._answered:
            domain = self._explore() if self._settings.explore else None
            side = RSide(self._export.profile, self._answered, domain)
            write_recording(path, side, self._cases.as_content(), **self._settings.about)
        outcome.reached = {at for at, own in self._export.numbers.items() if own in self._reached}
        self._export.call("tidy_after_export")
        return outcome

    def _add_spread(self, calls: list[Call], what: str) -> None:
        limit = self._settings.max_calls
        has_drawn = any(call.has_drawn for call in calls)
        limit = max(limit // 5, 1) if has_drawn and not self._settings.explore else limit
        spare = _SPARE_SECONDS_IF_EXPLORING if self._settings.explore else _SPARE_SECONDS
        deadline = time.monotonic() + sum(call.seconds for call in calls) + spare
        kept = passed_over = 0
        for place, call in enumerate(spread(calls)):
            cost = call.seconds * (_REPEATS if call.has_drawn else 2)
            has_room = time.monotonic() + cost < deadline and self._cases.size < _MOST_BYTES
            may_add_branch = place < limit + _FURTHER_CALLS and self._has_unreached()
            if kept and not (has_room and (kept < limit or may_add_branch)):
                passed_over += 1
            elif (is_kept := self._add(call, needs_new_branch=kept >= limit)) is not None:
                kept, passed_over = kept + is_kept, passed_over + (not is_kept)
        if passed_over:
            self._outcome.limits.append(f"kept a spread of {kept} of {kept + passed_over:,} {what}")

    def _refuse_slow_draws(self, case: Case, call: Call) -> None:
        """A call that draws is made hundreds of times. It is timed twice, in case of a hiccup."""
        if not (case.original and case.original.is_random):
            return
        start = time.monotonic()
        case.original.run(1, "sites")
        seconds = min(time.monotonic() - start, call.seconds)
        if seconds > _QUICK and not self._settings.explore:
            raise LeftOut(_ONLY_IF_EXPLORING)
        if seconds * _REPEATS * (1 + NUDGES) > 2 * self._export.marked.time_limit:
            raise LeftOut("it draws and is slow, so it needs a higher --time-limit")

    def _add_untried_defaults(self) -> None:
        """Leave out each argument that all calls give, since a port may have another default."""
        richest = min(self._answered, key=_poorness)
        for name in richest.args:
            is_always_given = all(name in case.args for case in self._answered)
            if is_always_given and self._export.formals.get(name):
                case = with_default(richest, name)
                if case and self._cases.add(case, _WITHOUT_SPARES):
                    self._answered.append(case)
                    self._reached |= case.reached

    def _has_unreached(self) -> bool:
        return len(self._reached) < len(self._export.profile.branches)

    def _add(self, call: Call, needs_new_branch: bool) -> bool | None:
        """Return whether the call was kept; None if it cannot be, for a reason that is counted."""
        try:
            if call.has_drawn and call.seconds > _SLOW and not self._settings.explore:
                raise LeftOut(_ONLY_IF_EXPLORING)
            case = replayed(self._export, call, self._vectors)
            if needs_new_branch and case.reached <= self._reached:
                return False
            if call.has_failed and case.original:
                raise LeftOut("it fails only within its example or test")
            if case.original and not self._answered and call.seconds < _QUICK:
                _refuse_unsteady(case)
            self._refuse_slow_draws(case, call)
            if not self._cases.add(case, self._effort()):
                raise LeftOut("R fails on some draws")
        except (LeftOut, InputError, CodeError) as error:
            self._outcome.left_out[str(error).partition("\n")[0].removesuffix(".")] += 1
            return None
        self._answered += [case] if case.original else []
        self._reached |= case.reached
        return True

    def _effort(self) -> Effort:
        """With `explore`, the first call also gets the many repeats of a statistical check."""
        return Effort() if self._settings.explore and not self._answered else _WITHOUT_SPARES

    def _explore(self) -> Domain:
        outcome, deadline = self._outcome, time.monotonic() + _EXPLORING_SECONDS
        domain = Domain(self._bases(), self._export.marked.seed, (), ())
        try:
            for case in domain.cases():
                if self._cases.add(case, BRIEF):
                    outcome.generated += bool(case.original)
                    self._reached |= case.reached
                if time.monotonic() > deadline or self._cases.size > 2 * _MOST_BYTES:
                    outcome.limits.append("stopped exploring at the limit on time or size")
                    break
        except (InputError, CodeError) as error:
            outcome.limits.append(f"stopped exploring: {str(error).splitlines()[0]}")
        return domain

    def _bases(self) -> dict[int, LiveOriginal]:
        """Return a call for each set of arguments and their types, the richest of its kind."""
        chosen: dict[object, tuple[int, LiveOriginal]] = {}
        numbered = sorted(enumerate(self._answered), key=lambda each: _poorness(each[1]))
        for at, case in numbered:
            form = frozenset(
                (name, type(x), getattr(x, "ndim", 0)) for name, x in case.args.items()
            )
            if isinstance(case.original, LiveOriginal):
                chosen.setdefault(form, (at, case.original))
        return dict(list(chosen.values())[:_MOST_BASES])


def _poorness(case: Case) -> tuple[bool, int, int]:
    """Return a key that is least for a call of moderate size, with fractions and both signs."""
    arrays = [x for x in case.args.values() if isinstance(x, np.ndarray | float)]
    numbers = [x[np.isfinite(x)] for x in map(np.atleast_1d, arrays) if x.dtype == float]
    variety = sum(bool((x % 1).any()) + bool((x < 0).any()) for x in numbers)
    shortest = min((len(x) for x in case.args.values() if is_data(x)), default=0)
    return case.may_refuse or cells_in(case.args) > 5000, -variety, -min(shortest, 5)


def _refuse_unsteady(case: Case) -> None:
    """A result that depends on the clock, or on earlier calls, is nothing that a port can give."""
    assert case.original
    if not are_same(case.original.run(0, "sites").value, case.original.run(0, "nothing").value):
        raise LeftOut("the result changes from call to call, with the same seed")
