"""A study's searches, one for each setting, method and target, simulated round by round.

A setting is a scenario without the value that is solved for. A search sees exactly the replicates
that it has asked for, even where another has asked for more of the same scenario. So a solution
does not depend on the study's other methods or settings.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from twinsim.config import Point, identity
from twinsim.engine import Finished, Request, Rule, Run, Shard, Variant
from twinsim.errors import InputError, nearest
from twinsim.measures import MEASURES, PAIRED, Measure, join_notes, proportion
from twinsim.measures.origins import made_by_twinsim
from twinsim.processes.pool import Pool
from twinsim.results.further import FurtherMeasureSet
from twinsim.results.measure_names import unknown_target
from twinsim.results.pilot import run_pilot
from twinsim.results.rows import LABEL, MEASURED, Row
from twinsim.results.summary import ScenarioSummary
from twinsim.solving.answer import Answer
from twinsim.solving.sawtooth import Tooth, tooth_of
from twinsim.solving.search import Search
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures

_NOTABLE_LOSS = 0.01  # the share of a solution's replicates without a value that gets a note
_SECONDS_BETWEEN_PROGRESS = 5.0

Measures = dict[str, dict[str, Measure]]  # by target and name


class SolvedSetting(NamedTuple):
    rows: list[Row]  # of solved.csv
    requests: list[Request]  # all that its searches have simulated


@dataclass
class Solved:
    """The solutions of a study or of one shard, setting by setting."""

    settings: list[SolvedSetting]

    @staticmethod
    def joined(shards: Sequence["Solved"]) -> "Solved":
        """Restore the order of the settings, which were dealt to the shards in turn."""
        turns = zip_longest(*(shard.settings for shard in shards))
        return Solved([setting for setting in chain.from_iterable(turns) if setting])

    @property
    def rows(self) -> list[Row]:
        return [row for setting in self.settings for row in setting.rows]

    @property
    def requests(self) -> list[Request]:
        return [request for setting in self.settings for request in setting.requests]


@dataclass
class _Method:
    """A method in one setting. Its searches share its evaluations."""

    setting: Point
    variant: Variant
    searches: dict[str, Search] = field(default_factory=dict)  # by target
    # These two are by the value tried and its count of replicates. The teeth are then by target.
    measures: dict[tuple[float, int], Measures] = field(default_factory=dict)
    teeth: dict[tuple[float, int], dict[str, Tooth]] = field(default_factory=dict)


class _Evaluation(NamedTuple):
    """The first `reps` replicates of a method at the value `x`."""

    method: _Method
    x: float
    reps: int

    @property
    def is_done(self) -> bool:
        return (self.x, self.reps) in self.method.measures


class _StaleError(Exception):
    """A stored result failed its spot check, so earlier rounds may have rested on stale ones."""


def check_is_used(twins: Twins) -> None:
    """Refuse to solve for a value that nothing depends on, which would waste the whole budget."""
    solve = twins.config.solve
    if not solve:
        return
    if not twins.languages:
        raise twins.error("solve", "needs a method, but the study has none. Remove `solve`.")
    design = twins.design(twins.languages[0])
    functions = [*design.roles.values(), *(variant.function for variant in design.variants)]
    is_a_factor = any(derived.times == solve.name for derived in twins.config.derived.values())
    is_an_argument = any(function.takes_value(solve.name) for function in functions)
    if not (is_a_factor or is_an_argument):
        arguments = dict.fromkeys(name for function in functions for name in function.arguments)
        values = [name for name in arguments if name not in ("data", "rng", "reps")]
        hint = nearest(solve.name, values)
        raise twins.error("solve.for", f"is `{solve.name}`, which no function asks for. {hint}")


class Solver:
    """Runs a study's searches side by side, in its first language."""

    def __init__(self, twins: Twins, pool: Pool[Any], quiet: bool = False) -> None:
        assert twins.config.solve
        self._twins = twins
        self._pool = pool
        self._quiet = quiet
        self._solve = twins.config.solve
        self._design = twins.design(twins.languages[0])
        self._name = self._run([]).name
        # Bootstraps are slow, so a search for a standard measure goes without them.
        is_standard = self._solve.measure in MEASURES
        self._further = FurtherMeasureSet([] if is_standard else further_measures(twins))
        self._has_computed = False
        self._has_restarted = False
        self._spot_checked: set[tuple[str, str]] = set()  # scenarios and methods
        self._next_progress = time.monotonic() + _SECONDS_BETWEEN_PROGRESS

    def forecast(self) -> Iterator[str]:
        """Say what `solve` would compute, as far as that is known beforehand."""
        scan = self._first_scan(list(chain.from_iterable(self._settings())))
        for line in self._run(self._requests(scan)).forecast(1):
            yield line.replace(": ", ": its first scan ", 1)
        yield (
            f"{self._name}: it then solves for `{self._solve.name}`, and computes what it lacks of "
            f"up to {self._design.reps:,} replicates for each solution."
        )

    def solve(self, shard: Shard) -> Solved:
        """Solve the settings that fall to one shard."""
        settings = self._settings()[shard.number :: shard.of]
        try:
            self._search(list(chain.from_iterable(settings)))
            solved = Solved([self._solved_setting(methods) for methods in settings])
            # Where searches met in a scenario, its methods are brought to the same count.
            self._simulate(solved.requests)
        except _StaleError:
            self._has_restarted = True
            self._design.store.prune(self._design.language, [], spare=0)
            return self.solve(shard)
        if settings and not self._has_computed:
            self._say("reuses its stored results")
        return solved

    def _settings(self) -> list[list[_Method]]:
        """Return the methods of each setting in which any runs."""
        name = self._solve.name
        settings = []
        # The config has a scenario for each setting at each end of the range.
        for point in self._design.config.scenarios:
            if point[name] != self._solve.ends[0]:
                continue
            setting = {key: value for key, value in point.items() if key != name}
            if variants := self._design.variants_in(point):
                settings.append([_Method(setting, variant) for variant in variants])
        return settings

    def _first_scan(self, methods: list[_Method]) -> list[_Evaluation]:
        """Return the first round, which is the same for all searches."""
        counts = Search(self._solve, self._design.reps).next_round()
        return [_Evaluation(method, x, reps) for method in methods for x, reps in counts.items()]

    def _search(self, methods: list[_Method]) -> None:
        # Only the first scan shows which targets a method has.
        self._evaluate(self._first_scan(methods))
        for method in methods:
            for target in self._targets(method):
                method.searches[target] = Search(self._solve, self._design.reps)
        if methods and not any(method.searches for method in methods):
            self._refuse_goal(methods)
        while self._run_round(methods):
            self._show_progress(methods)

    def _targets(self, method: _Method) -> list[str]:
        """Return the wanted targets that had the goal's measure in any evaluation."""
        targets: dict[str, None] = {}
        for measures in method.measures.values():
            for target, found in measures.items():
                is_wanted = target in self._solve.target or not self._solve.target
                if is_wanted and self._solve.measure in found:
                    targets[target] = None
        return list(targets)

    def _refuse_goal(self, methods: list[_Method]) -> None:
        """Raise the error for a measure or target that none of the methods gives."""
        seen = {method.variant.label for method in methods}
        if seen != {variant.label for variant in self._design.variants}:
            return  # Another shard has further methods, which may give it.
        self._further.check_each_suits_a_method()
        targets: dict[str, None] = {}
        names: dict[str, None] = {}
        for method in methods:
            for measures in method.measures.values():
                targets |= dict.fromkeys(measures)
                names |= dict.fromkeys(chain.from_iterable(measures.values()))
        where = f"In the config of `{self._design.name}`,"
        for target in self._solve.target:
            if target not in targets:
                raise InputError(f"{where} `solve.target` {unknown_target(target, targets)}")
        raise InputError(
            f"{where} `solve` needs the measure `{self._solve.measure}`, which no method gives. "
            f"{nearest(self._solve.measure, names)}"
        )

    def _run_round(self, methods: list[_Method]) -> bool:
        """Give each search what it asks for next. Return False if all of them are over."""
        wanted = []
        for method in methods:
            for target, search in method.searches.items():
                for x, reps in search.next_round().items():
                    wanted.append((target, _Evaluation(method, x, reps)))
        self._evaluate([evaluation for _, evaluation in wanted if not evaluation.is_done])
        for target, (method, x, reps) in wanted:
            search = method.searches[target]
            found = method.measures[x, reps].get(target, {})
            search.measures[x] = found.get(self._solve.measure, proportion(0, 0))
            search.teeth[x] = method.teeth[x, reps].get(target, Tooth())
        return bool(wanted)

    def _show_progress(self, methods: list[_Method]) -> None:
        if time.monotonic() > self._next_progress:
            searches = chain.from_iterable(method.searches.values() for method in methods)
            done = max(search.counts.total() for search in searches) / self._design.reps
            print(f"{self._name}: solving, {done:.0%} done", file=sys.stderr)
            self._next_progress = time.monotonic() + _SECONDS_BETWEEN_PROGRESS

    def _evaluate(self, evaluations: list[_Evaluation]) -> None:
        """Simulate the evaluations, and enter the measures and teeth of each in its method."""
        by_scenario: dict[str, dict[int, list[_Evaluation]]] = defaultdict(dict)  # and by count
        for evaluation in sorted(evaluations, key=lambda each: each.reps):
            by_count = by_scenario[identity(self._point(evaluation))]
            by_count.setdefault(evaluation.reps, []).append(evaluation)
        # A run has one count for each scenario, so further counts there take further runs.
        for turn in zip_longest(*(by_count.values() for by_count in by_scenario.values())):
            groups = list(filter(None, turn))
            run = self._simulate([request for group in groups for request in self._requests(group)])
            for group, finished in zip(groups, run.finished(), strict=True):
                measures = self._measures(finished)
                for method, x, reps in group:
                    method.measures[x, reps] = measures[method.variant.label]
                    method.teeth[x, reps] = self._teeth(finished, method.variant.label)

    def _measures(self, finished: Finished) -> dict[str, Measures]:
        """Return the measures of each method, by its label."""
        found: dict[str, Measures] = defaultdict(dict)
        for row in ScenarioSummary(finished, self._further).rows():
            # The summary shows no share of undefined replicates where there are none.
            none_undefined = {"undefined": proportion(0, row["reps"])}
            of_target = found[row[LABEL]].setdefault(row["target"], none_undefined)
            of_target[row["measure"]] = row[MEASURED]
        return found

    def _teeth(self, finished: Finished, label: str) -> dict[str, Tooth]:
        config = self._design.config
        return {
            target: tooth_of(self._solve.measure, columns, config.alpha, config.tested_value)
            for target, columns in finished.first[label].targets.items()
        }

    def _point(self, evaluation: _Evaluation) -> Point:
        return evaluation.method.setting | {self._solve.name: evaluation.x}

    def _requests(self, evaluations: list[_Evaluation]) -> list[Request]:
        """Return one request for each scenario, which covers all the evaluations in it."""
        requests: dict[str, Request] = {}
        for evaluation in evaluations:
            point = self._point(evaluation)
            so_far = requests.get(identity(point), Request(point, 0))
            labels = self._methods_to_run(point, {*so_far.labels, evaluation.method.variant.label})
            requests[identity(point)] = Request(point, max(so_far.reps, evaluation.reps), labels)
        return list(requests.values())

    def _methods_to_run(self, point: Point, wanted: set[str]) -> tuple[str, ...]:
        """Return the labels of the `wanted` methods, and of those on which their measure rests."""
        config = self._design.config
        labels = tuple(variant.label for variant in self._design.variants_in(point))
        if config.complete_only:
            return labels
        derived = config.derived.get(self._solve.measure)
        if (derived.measure if derived else self._solve.measure) in PAIRED:
            wanted = wanted | {self._design.reference}
        return tuple(label for label in labels if label in wanted)

    def _run(self, requests: list[Request]) -> Run:
        return Run(self._design, self._pool, Rule(self._design.reps), requests)

    def _simulate(self, requests: list[Request]) -> Run:
        run = self._run(self._marked_if_spot_checked(requests))
        if not requests:
            return run
        pilot = partial(run_pilot, self._twins, self._pool, self._design.language)
        plan = run.simulate(quiet=True, tried=self._has_computed, pilot=pilot)
        if plan.mismatch and not self._has_restarted:
            self._say(next(plan.lines()))
            raise _StaleError
        if plan.reasons and not self._has_computed:
            self._has_computed = True
            reasons = " and ".join(dict.fromkeys(reason for _, reason in plan.reasons))
            self._say(f"computes as it solves for `{self._solve.name}`, since {reasons}")
        return run

    def _marked_if_spot_checked(self, requests: list[Request]) -> list[Request]:
        """Spare the spot check of stored results that an earlier round has checked."""
        marked = []
        for request in requests:
            records = {(identity(request.point), label) for label in request.labels}
            marked.append(request._replace(checked=records <= self._spot_checked))
            self._spot_checked |= records
        return marked

    def _say(self, line: str) -> None:
        if not self._quiet:
            print(f"{self._name}: {line}.", file=sys.stderr)

    def _solved_setting(self, methods: list[_Method]) -> SolvedSetting:
        rows, evaluations = [], []
        for method in methods:
            rows += self._rows(method)
            evaluations += [_Evaluation(method, x, reps) for x, reps in method.measures]
        return SolvedSetting(rows, self._requests(sorted(evaluations, key=lambda each: each.x)))

    def _rows(self, method: _Method) -> list[Row]:
        """Return a method's rows of solved.csv."""
        labels = method.setting | method.variant.tuning | {"method": method.variant.method}
        if not method.searches:
            note = f"no solution: the method gave no `{self._solve.measure}`"
            if self._solve.target:
                note += " for these targets"
            spent = sum(reps for _, reps in method.measures)
            return [labels | {"target": "", "reps": spent} | Answer(note=note)._asdict()]
        return [
            labels | {"target": target, "reps": search.counts.total()} | _answer(search)._asdict()
            for target, search in method.searches.items()
        ]


def _answer(search: Search) -> Answer:
    """Return a search's answer, with notes on lost replicates and on tests that twinsim made."""
    answer = search.answer()
    measures = search.measures.values()
    notes = [answer.note]
    lost = 1 - sum(measure.n for measure in measures) / search.counts.total()
    if lost >= _NOTABLE_LOSS:
        notes.append(f"{lost:.0%} of the replicates gave no value, and are left out")
    notes += dict.fromkeys(made_by_twinsim(measure.note) for measure in measures)
    return answer._replace(note=join_notes(*notes))
