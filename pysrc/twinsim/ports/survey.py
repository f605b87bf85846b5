"""One verdict from all the cases of a check: those given, those harvested and those generated."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from twinsim.ports import sides
from twinsim.ports.arguments.text import as_text
from twinsim.ports.case_judge import TOO_SLOW, CaseJudge
from twinsim.ports.explain import notes, remarks
from twinsim.ports.explore.domain import MOST_RANDOM_INPUTS, RSide
from twinsim.ports.explore.failures import Failure, distinct, features_of
from twinsim.ports.explore.kinds import KINDS, ODDNESS
from twinsim.ports.judge.disagreements import listed
from twinsim.ports.original.cases import Case
from twinsim.ports.original.interface import Arguments
from twinsim.ports.request import Request
from twinsim.ports.result import FailingInput, PortCheck

_MOST_RANDOM_FAILURES = 8  # Each takes a search among the pairings of the draws.
_LONGEST_VALUE = 300  # characters of one argument in a note


@dataclass
class _Count:
    """What became of some cases."""

    results: list[PortCheck] = field(default_factory=list)  # of those that did not fail
    failures: list[Failure] = field(default_factory=list)
    rejected: int = 0  # by R
    refused_by_both: int = 0

    @property
    def compared(self) -> int:
        return len(self.results) + len(self.failures)


class Survey:
    """With `explains` off, it stops at the first failure, and neither shrinks nor explains it."""

    def __init__(
        self,
        side: RSide,
        request: Request,
        python: sides.PythonSide,
        on_call: Callable[[], object] | None = None,
        explains: bool = True,
    ) -> None:
        self._side, self._request, self._explains = side, request, explains
        self._judge = CaseJudge(request, python, side.profile, side.given, on_call)
        self._given, self._generated = _Count(), _Count()
        self._passing = Counter[Hashable]()  # the features of the cases that passed
        self._reached = set[int]()
        # The given cases share one half of the chance of a false alarm, and all others the rest.
        self._alpha = request.alpha / (2 if side.domain else 1) / len(side.given)
        self._other_alpha = request.alpha / 2 / MOST_RANDOM_INPUTS

    def result(self) -> PortCheck:
        side = self._side
        self._judge.check_names()
        self._go_through(side.given, self._given)
        if side.domain and not self._is_over():
            self._go_through(side.domain.cases(), self._generated)
        failures = [*self._given.failures, *self._generated.failures]
        result = self._failing(failures) if failures else self._passed()
        counts = {"compared": self._generated.compared, "rejected": self._rejected_by_r()}
        return replace(
            result,
            function=side.profile.name,
            remarks=(*self._scope(), *result.remarks),
            explored=counts if side.domain else None,
            harvested=self._given.compared if side.profile.package else None,
            profile=side.profile,
            reached=frozenset(self._reached),
            unreached=remarks.unreached(side.profile.branches, self._reached),
        )

    def _go_through(self, cases: Iterable[Case], count: _Count) -> None:
        for case in cases:
            outcome = self._judged(case, experiments=self._is_typed(case) and self._explains)
            self._reached |= case.guards
            count.rejected += not case.original
            if isinstance(outcome, Failure):
                count.failures.append(outcome)
                self._reached |= outcome.result.reached
                if self._is_over():
                    return
            elif outcome:
                self._passing.update(features_of(case))
                self._reached |= outcome.reached
                count.refused_by_both += not case.original
                if case.original or self._is_typed(case):
                    count.results.append(replace(outcome, values={}) if count.results else outcome)

    def _is_typed(self, case: Case) -> bool:
        return case.base is None and not self._side.profile.package

    def _judged(self, case: Case, experiments: bool) -> PortCheck | Failure | None:
        if self._is_typed(case):
            return self._judge.on_typed(case, self._alpha, experiments)
        alpha = self._alpha if case.base is None else self._other_alpha
        return self._judge.on_other(case, alpha, experiments)

    def _is_over(self) -> bool:
        """Return whether further failures would cost more than they tell."""
        failures = [*self._given.failures, *self._generated.failures]
        if not failures:
            return False
        latest = failures[-1]
        is_random = bool(latest.case.original and latest.case.original.is_random)
        has_enough = is_random and len(failures) >= _MOST_RANDOM_FAILURES
        # If the given arguments call for an option, most inputs would fail for want of it.
        calls_for_option = bool(self._given.failures and self._given.failures[0].result.needs)
        return not self._explains or latest.symptom == TOO_SLOW or has_enough or calls_for_option

    def _passed(self) -> PortCheck:
        given, generated = self._given.results, self._generated.results
        passes = [x for x in (*given, *generated) if x.verdict in ("matches", "consistent")]
        if not self._side.profile.package:
            result = given[0]
        elif passes:
            result = _together(passes)
        else:
            result = given[0] if given else PortCheck("inconclusive", "same_draws", notes.NOTHING)
        further = [
            remark for x in passes for remark in x.remarks if not remarks.is_on_noise(remark)
        ]
        further = [*dict.fromkeys([*result.remarks, *further])]
        if excused := sum(x.excused for x in passes if x is not result):
            further.append(f"Over all inputs, {excused:,} unequal values were excused as noise.")
        result = replace(result, remarks=tuple(further), excused=result.excused + excused)
        result = replace(
            result, skipped=tuple({name: 0 for x in [result, *passes] for name in x.skipped})
        )
        loose = [x for x in passes if x.verdict == "consistent"]
        if loose and result.verdict == "matches":
            note = f"On {len(loose):,} of {len(passes):,} inputs, the two could not be compared "
            note += f"value by value. On the first of them: {loose[0].note}"
            return replace(result, verdict="consistent", check="independent", note=note)
        has_generated = any(x.verdict != "inconclusive" for x in generated)
        if self._side.domain and not (has_generated or self._side.profile.package):
            note = f"{result.note} But no generated input gave values to compare."
            return replace(result, verdict="inconclusive", note=note)
        return result

    def _failing(self, failures: list[Failure]) -> PortCheck:
        is_alone = not (self._side.domain or self._side.profile.package)
        if is_alone or not self._explains:
            return failures[0].result
        if self._given.failures and self._given.failures[0].result.needs:
            shown = self._given.failures[:1]
        else:
            found = [self._smallest(*each) for each in distinct(failures, self._passing)]
            shown = list({self._in_words(x.case): x for x in found}.values())
        first, *others = map(self._explained, shown)
        note = f"{self._opening(first.case)} {first.result.note}"
        further = [
            f"Another failure{_sort_of(x.case)}: {self._in_words(x.case)}. {x.result.note}"
            for x in others
        ]
        inputs = [
            FailingInput(_typed(x.case), tuple(sorted(x.case.kinds)), x.case.origin, x.result.note)
            for x in (first, *others)
        ]
        return replace(
            first.result,
            note=note,
            remarks=(*first.result.remarks, *further),
            counterexample=inputs[0].args,
            failures=tuple(inputs),
        )

    def _smallest(self, failure: Failure, feature: Hashable) -> Failure:
        """Shrink a failure, but not into one of another sort, or one on an odder input."""
        smallest = failure

        def fails_alike(case: Case) -> bool:
            nonlocal smallest
            odd_kinds = (case.kinds - failure.case.kinds) & ODDNESS.keys()
            if odd_kinds - {"single"} or feature not in features_of(case):
                return False
            found = self._judged(case, experiments=False)
            if not isinstance(found, Failure) or found.symptom != failure.symptom:
                return False
            if found.oddness > failure.oddness:
                return False
            smallest = found
            return True

        if self._side.domain and failure.symptom != TOO_SLOW:
            self._side.domain.shrunk(failure.case, fails_alike)
        return smallest

    def _explained(self, failure: Failure) -> Failure:
        """Return it with its cause. A failure stands even if the port does not repeat it."""
        if failure.symptom == TOO_SLOW or self._is_typed(failure.case):
            return failure
        if isinstance(again := self._judged(failure.case, experiments=True), Failure):
            return again
        further = (*failure.result.remarks, "A second try did not fail.")
        return replace(failure, result=replace(failure.result, remarks=further))

    def _opening(self, case: Case) -> str:
        given, shown = self._given, self._in_words(case)
        if not self._side.profile.package:
            if case.base is None:
                return "The given arguments fail."
            start = f"The given arguments {'fail' if given.failures else 'pass'}."
        elif given.failures:
            start = f"Harvested calls that fail: {len(given.failures)} of "
            start += f"{given.compared + given.refused_by_both}."
        else:
            start = "The harvested calls pass."
        which = f"One from {case.origin}" if case.origin else "The smallest that fail"
        return f"{start} {which}{_sort_of(case)}: {shown}."

    def _in_words(self, case: Case) -> str:
        texts = {name: as_text(value) or "…" for name, value in _typed(case).items()}
        words = [
            f"{name}={text[:_LONGEST_VALUE]}{'…' * (len(text) > _LONGEST_VALUE)}"
            for name, text in texts.items()
        ]
        return " ".join(words) or "no arguments"

    def _rejected_by_r(self) -> int:
        return self._generated.rejected + (self._side.domain.unlisted if self._side.domain else 0)

    def _scope(self) -> list[str]:
        """Return remarks on which inputs were tried, and which were not."""
        domain, found = self._side.domain, []
        if domain and self._generated.compared:
            varied = [name for name in domain.varied if name not in self._judge.lacking]
            told = f"{notes.GENERATED}, varying {listed(varied)}: {self._generated.compared:,}."
            if self._rejected_by_r() and not self._request.rejects:
                told += f" Rejected by R, and so outside the domain: {self._rejected_by_r():,}."
            if domain.without:
                told += f" Ruled out: {', '.join(KINDS[kind] for kind in domain.without)}."
            found.append(told)
        if self._judge.lacking:
            found.append(
                f"Not varied, since the port has no such option: {listed([*self._judge.lacking])}."
            )
        counts = self._given, self._generated
        refused = sum(count.refused_by_both for count in counts)
        if self._request.rejects and refused and (domain or self._side.profile.package):
            found.append(f"{notes.BOTH_REFUSE}: {refused:,}.")
        elif self._request.rejects and not (refused or any(count.failures for count in counts)):
            found.append("R refused no input, so --rejects has tested nothing.")
        return found


def _together(results: list[PortCheck]) -> PortCheck:
    """Return one result for many that pass, with the verdict of the best."""
    exact = [x for x in results if x.verdict == "matches"]
    if not exact:
        return replace(results[0], remarks=(), excused=0)
    compared = sum(x.compared for x in exact)
    gap = float(np.fmax.reduce([x.max_rel_diff for x in exact]))
    return replace(
        exact[0],
        note=notes.agreement(compared, gap),
        compared=compared,
        max_rel_diff=gap,
        calls=sum(x.calls for x in exact),
        remarks=(),
        excused=0,
    )


def _typed(case: Case) -> dict[str, object]:
    args: Arguments = case.original.typed_args() if case.original else case.args
    return dict(args)


def _sort_of(case: Case) -> str:
    """Return words such as `, with ties`, for an input that is not ordinary."""
    kinds = [words for kind, words in KINDS.items() if kind in case.kinds & {*ODDNESS, "unequal"}]
    return f", with {' and '.join(kinds)}" if kinds else ""
