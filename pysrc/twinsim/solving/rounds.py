"""A study's searches, one for each setting, method and target, simulated round by round.

A search sees exactly the replicates that it has asked for, even where another has asked for more
of the same scenario. So a solution does not depend on the study's other methods or settings.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any

from twinsim.config import Point, identity
from twinsim.engine import Finished, Rule, Run, Shard, Variant, Visit
from twinsim.errors import InputError, nearest
from twinsim.measures import MEASURES, PAIRED, Measure, proportion
from twinsim.measures.origins import made_by_twinsim
from twinsim.processes.pool import Pool
from twinsim.results.further import FurtherMeasureSet
from twinsim.results.pilot import run_pilot
from twinsim.results.rows import LABEL, MEASURED, Row
from twinsim.results.summary import ScenarioSummary
from twinsim.solving.search import Answer, Search
from twinsim.solving.teeth import Tooth, tooth_of
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures

_MUCH_LOST = 0.01  # of the replicates behind a solution
_QUIET_FOR = 5.0  # seconds

Measures = dict[str, dict[str, Measure]]  # by target and name


@dataclass
class Solved:
    """For each setting of the other columns: its rows of solved.csv, and what was simulated."""

    settings: list[tuple[list[Row], list[Visit]]]

    @staticmethod
    def joined(shards: Sequence["Solved"]) -> "Solved":
        turns = zip_longest(*(shard.settings for shard in shards))
        return Solved([setting for turn in turns for setting in turn if setting])

    @property
    def rows(self) -> list[Row]:
        return [row for rows, _ in self.settings for row in rows]

    @property
    def visits(self) -> list[Visit]:
        return [visit for _, visits in self.settings for visit in visits]


@dataclass
class _Method:
    """A method in one setting."""

    setting: Point
    variant: Variant
    searches: dict[str, Search] = field(default_factory=dict)  # by target
    seen: dict[tuple[float, int], Measures] = field(default_factory=dict)  # by value and count
    teeth: dict[tuple[float, int, str], Tooth] = field(default_factory=dict)  # and by target


_Ask = tuple[_Method, float, int]  # a value, and the replicates there


class _StaleError(Exception):
    """A stored result failed its spot check, so earlier rounds may have rested on stale ones."""


def check_is_used(twins: Twins) -> None:
    """Otherwise the curve would be flat, and the whole budget spent in finding that out."""
    if not (solve := twins.config.solve):
        return
    if not twins.languages:
        raise twins.error("solve", "needs a method, but the study has none. Remove `solve`.")
    design = twins.design(twins.languages[0])
    functions = [*design.roles.values(), *(variant.function for variant in design.variants)]
    scaled = solve.name in (derived.times for derived in twins.config.derived.values())
    if not (scaled or any(function.select({solve.name: None}) for function in functions)):
        asked = dict.fromkeys(name for function in functions for name in function.arguments)
        hint = nearest(solve.name, [name for name in asked if name not in ("data", "rng", "reps")])
        raise twins.error("solve.for", f"is `{solve.name}`, which no function asks for. {hint}")


class Solver:
    def __init__(self, twins: Twins, pool: Pool[Any], quiet: bool = False) -> None:
        assert twins.config.solve
        self.twins, self.pool, self.goal = twins, pool, twins.config.solve
        self.design = twins.design(twins.languages[0])
        self.name, self._quiet = self._run([]).name, quiet
        # Bootstraps are slow, so a search for a standard measure goes without them.
        self._further = FurtherMeasureSet(
            [] if self.goal.measure in MEASURES else further_measures(twins)
        )
        self._has_computed, self._has_restarted = False, False
        self._checked: set[tuple[str, str]] = set()  # scenarios and methods
        self._due = time.monotonic() + _QUIET_FOR

    def _run(self, visits: list[Visit]) -> Run:
        return Run(self.design, self.pool, Rule(self.design.reps), visits)

    def _settings(self) -> list[list[_Method]]:
        """Those in which any method runs."""
        name, found = self.goal.name, []
        for point in self.design.config.scenarios:
            if point[name] == self.goal.ends[0] and (variants := self.design.variants_in(point)):
                setting = {key: value for key, value in point.items() if key != name}
                found.append([_Method(setting, variant) for variant in variants])
        return found

    def _scan(self, methods: list[_Method]) -> list[_Ask]:
        """The first round, which is the same for all."""
        counts = Search(self.goal, self.design.reps).next_round()
        return [(method, *each) for method in methods for each in counts.items()]

    def forecast(self) -> Iterator[str]:
        scan = self._scan([method for methods in self._settings() for method in methods])
        for line in self._run(self._visits(scan)).forecast(1):
            yield line.replace(": ", ": its first scan ", 1)
        yield (
            f"{self.name}: it then solves for `{self.goal.name}`, and computes what it lacks of "
            f"up to {self.design.reps:,} replicates for each solution."
        )

    def solve(self, shard: Shard) -> Solved:
        settings = self._settings()[shard.number :: shard.of]
        try:
            self._search([method for methods in settings for method in methods])
            solved = Solved([self._outcome(methods) for methods in settings])
            # Where searches met in a scenario, its methods are brought to the same count.
            self._simulate(solved.visits)
        except _StaleError:
            self._has_restarted = True
            self.design.store.prune(self.design.language, [], spare=0)
            return self.solve(shard)
        if settings and not self._has_computed:
            self._say("reuses its stored results")
        return solved

    def _search(self, methods: list[_Method]) -> None:
        self._evaluate(self._scan(methods))
        for method in methods:
            for target in self._targets(method):
                method.searches[target] = Search(self.goal, self.design.reps)
        if methods and not any(method.searches for method in methods):
            self._refuse(methods)
        searches = [(m, target, s) for m in methods for target, s in m.searches.items()]
        while wanted := [
            (m, t, s, *each) for m, t, s in searches for each in s.next_round().items()
        ]:
            self._evaluate([(m, x, reps) for m, _, _, x, reps in wanted if (x, reps) not in m.seen])
            for method, target, search, x, reps in wanted:
                found = method.seen[x, reps].get(target, {})
                search.measures[x] = found.get(self.goal.measure, proportion(0, 0))
                search.teeth[x] = method.teeth.get((x, reps, target), Tooth())
            if time.monotonic() > self._due:
                spent = max(search.counts.total() for _, _, search in searches)
                print(f"{self.name}: solving, {spent / self.design.reps:.0%} done", file=sys.stderr)
                self._due = time.monotonic() + _QUIET_FOR

    def _targets(self, method: _Method) -> list[str]:
        seen = (each for measures in method.seen.values() for each in measures.items())
        having = dict.fromkeys(target for target, found in seen if self.goal.measure in found)
        return [target for target in having if target in self.goal.target or not self.goal.target]

    def _refuse(self, methods: list[_Method]) -> None:
        """Unless only some settings were seen, whose methods may not be all that the study has."""
        if {m.variant.label for m in methods} != {v.label for v in self.design.variants}:
            return
        self._further.check_each_suits_a_method()
        seen = [measures for method in methods for measures in method.seen.values()]
        targets = dict.fromkeys(target for measures in seen for target in measures)
        names = dict.fromkeys(name for each in seen for found in each.values() for name in found)
        key = f"In the config of `{self.design.name}`, `solve"
        for target in (target for target in self.goal.target if target not in targets):
            mend = nearest(target, list(filter(None, targets))) or "Remove `target`."
            raise InputError(f"{key}.target` has `{target}`, which no method gives. {mend}")
        raise InputError(
            f"{key}` needs the measure `{self.goal.measure}`, which no method gives. "
            f"{nearest(self.goal.measure, names)}"
        )

    def _evaluate(self, asks: list[_Ask]) -> None:
        config = self.design.config
        # A run has one count for each scenario, so further counts there take further runs.
        counts: dict[str, dict[int, list[_Ask]]] = {}
        for ask in sorted(asks, key=lambda ask: ask[2]):
            counts.setdefault(identity(self._point(ask)), {}).setdefault(ask[2], []).append(ask)
        for turn in zip_longest(*(each.values() for each in counts.values())):
            groups = [group for group in turn if group]
            run = self._simulate([visit for group in groups for visit in self._visits(group)])
            for group, finished in zip(groups, run.finished(), strict=True):
                measures = self._measures(finished)
                for method, x, reps in group:
                    method.seen[x, reps] = measures[method.variant.label]
                    for target, columns in finished.first[method.variant.label].targets.items():
                        method.teeth[x, reps, target] = tooth_of(
                            self.goal.measure, columns, config.alpha, config.tested_value
                        )

    def _point(self, ask: _Ask) -> Point:
        return ask[0].setting | {self.goal.name: ask[1]}

    def _visits(self, asks: list[_Ask]) -> list[Visit]:
        """A scenario runs the methods that ask for it, and those on which their measure rests."""
        config, visits = self.design.config, dict[str, Visit]()
        derived = config.derived.get(self.goal.measure)
        is_paired = (derived.measure if derived else self.goal.measure) in PAIRED
        for ask in asks:
            point = self._point(ask)
            known = visits.get(identity(point), Visit(point, 0))
            wanted = {*known.labels, ask[0].variant.label, self.design.reference * is_paired}
            labels = (v.label for v in self.design.variants_in(point))
            labels = (label for label in labels if label in wanted or config.complete_only)
            visits[identity(point)] = Visit(point, max(known.reps, ask[2]), tuple(labels))
        return list(visits.values())

    def _simulate(self, visits: list[Visit]) -> Run:
        records = [{(identity(visit.point), k) for k in visit.labels} for visit in visits]
        pairs = zip(visits, records, strict=True)
        run = self._run([visit._replace(checked=own <= self._checked) for visit, own in pairs])
        self._checked.update(*records)
        if visits:
            pilot = partial(run_pilot, self.twins, self.pool, self.design.language)
            survey = run.simulate(quiet=True, tried=self._has_computed, pilot=pilot)
            if survey.mismatch and not self._has_restarted:
                self._say(next(survey.lines()))
                raise _StaleError
            if survey.reasons and not self._has_computed:
                self._has_computed = True
                reasons = dict.fromkeys(reason for _, reason in survey.reasons)
                self._say(
                    f"computes as it solves for `{self.goal.name}`, since {' and '.join(reasons)}"
                )
        return run

    def _say(self, line: str) -> None:
        if not self._quiet:
            print(f"{self.name}: {line}.", file=sys.stderr)

    def _measures(self, finished: Finished) -> dict[str, Measures]:
        found: dict[str, Measures] = {}
        for row in ScenarioSummary(finished, self._further).rows():
            # The summary shows no share of undefined replicates where there are none.
            none = {"undefined": proportion(0, row["reps"])}
            own = found.setdefault(row[LABEL], {}).setdefault(row["target"], none)
            own[row["measure"]] = row[MEASURED]
        return found

    def _outcome(self, methods: list[_Method]) -> tuple[list[Row], list[Visit]]:
        asks = [(method, x, reps) for method in methods for x, reps in method.seen]
        visits = self._visits(sorted(asks, key=lambda ask: ask[1]))
        return [row for method in methods for row in self._rows(method)], visits

    def _rows(self, method: _Method) -> Iterator[Row]:
        variant = method.variant
        who = method.setting | variant.tuning | {"method": variant.method}
        if not method.searches:
            note = f"no solution: the method gave no `{self.goal.measure}`"
            note += " for these targets" * bool(self.goal.target)
            spent = sum(reps for _, reps in method.seen)
            yield who | {"target": "", "reps": spent} | Answer(note=note)._asdict()
        for target, search in method.searches.items():
            answer, spent = search.answer(), search.counts.total()
            lost = 1 - sum(measure.n for measure in search.measures.values()) / spent
            notes = [answer.note]
            if lost >= _MUCH_LOST:
                notes.append(f"{lost:.0%} of the replicates gave no value, and are left out")
            notes += dict.fromkeys(made_by_twinsim(each.note) for each in search.measures.values())
            answer = answer._replace(note="; ".join(filter(None, notes)))
            yield who | {"target": target, "reps": spent} | answer._asdict()
