"""One method in both languages on the same data, in one scenario."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from twinsim.compare.equality import Comparison, compare
from twinsim.compare.noise import NUDGES, Noise
from twinsim.compare.verdict import Finding
from twinsim.config import Point
from twinsim.crosscheck import mixed_fits, rounding
from twinsim.crosscheck.causes import tested_cause
from twinsim.crosscheck.rows import by_name, row
from twinsim.engine import Drawn, Outputs, Scenario, join
from twinsim.measures import SCORES, Columns
from twinsim.processes.monitor import TIMED_OUT
from twinsim.results.messages import replay_of
from twinsim.results.rows import Row
from twinsim.study.binding import Twins
from twinsim.study.fit_calls import is_mixed
from twinsim.study.fit_methods import RAN_IN_R

_MOST_BLOCKS = 32  # Where the data are huge, fewer replicates are compared.
# This many unequal values may be noise that the nudges so far have happened to miss.
_FEW_UNEQUAL = 20
_ZERO_MARGIN = 100  # over the largest noise that was seen
_VALUES_FOR_SCALE = 1000  # of each output

Comparisons = dict[str, Comparison]  # by output


class SameData:
    """Compares a method with its twin. `stored` has Python's first outputs, from its run."""

    def __init__(self, twins: Twins, point: Point, label: str, stored: Outputs) -> None:
        self._scenario = Scenario.latest(twins.design("python"), point)
        [self._variant] = [each for each in self._scenario.variants if each.label == label]
        self._twin = twins.twin_of(self._variant)
        self._tolerance = twins.tolerance(self._variant.method)
        self._is_mixed_fit = is_mixed(twins.options(self._variant.method))
        self._stored = stored
        self._count = min(len(stored.span), _MOST_BLOCKS * self._scenario.largest)
        self._r_drew = False
        self._data_size = 1.0  # the largest number in the data, once they have been nudged
        # Each language's outputs on nudged data, turn by turn.
        self._nudged: dict[str, list[Columns]] = {"python": [], "r": []}

    def row(self) -> Row | None:
        """Return the finding, or None if R's twin draws and so cannot be expected to agree."""
        python, r = self._run_on_plain_data()
        found = self._compare(python, r)
        if _count_unequal(found) and self._r_drew:
            return None
        # Before accusing a method, see how far the data's last bits move its outputs.
        for turn in range(1, NUDGES + 1):
            unequal = _count_unequal(found)
            if not unequal or (turn > 1 and unequal > _FEW_UNEQUAL):
                break
            self._run_on_nudged_data(turn)
            found = self._compare(python, r)
        finding = self._finding(python, r, found)
        if self._r_drew and finding.verdict != "matches":
            return None
        noise = {rounding.NOISE: self._noise_of_zeros(python, r, found)}
        return row(self._scenario.point, self._variant.label, finding) | noise

    def _batches(self, scenario: Scenario) -> Iterator[Drawn]:
        for batch in scenario.batches.covering(0, self._count):
            yield scenario.data_for(range(batch.start, min(batch.stop, self._count)))

    def _run_on_plain_data(self) -> tuple[Outputs, Outputs]:
        """Return Python's outputs and R's."""
        # Of a vector, only the scores are stored, so Python's method must then run again too.
        has_vector = any(columns.keys() & SCORES for columns in self._stored.targets.values())
        in_python = [] if has_vector else [self._stored.cut(0, self._count)]
        in_r = []
        for drawn in self._batches(self._scenario):
            outputs, calls = self._scenario.apply(self._twin, drawn)
            self._r_drew |= calls.drew
            in_r.append(outputs)
            if has_vector:
                in_python.append(self._scenario.outputs(self._variant, drawn))
        return _joined(in_python), _joined(in_r)

    def _run_on_nudged_data(self, turn: int) -> None:
        in_python, in_r = [], []
        for drawn in self._batches(self._scenario):
            if drawn.batch:
                drawn, size = rounding.nudged_data(drawn, turn)
                self._data_size = max(self._data_size, size)
            in_r.append(self._scenario.apply(self._twin, drawn)[0])
            in_python.append(self._scenario.apply(self._variant, drawn)[0])
        self._nudged["python"].append(_columns(_joined(in_python)))
        self._nudged["r"].append(_columns(_joined(in_r)))

    def _compare(self, python: Outputs, r: Outputs) -> Comparisons:
        """Compare each output. Nothing is excused before the data have been nudged."""
        in_python, in_r = _lined_up(python, r)
        noise = self._noise(in_python, in_r) if self._nudged["r"] else None
        if self._is_mixed_fit:
            in_python = mixed_fits.with_close_values_of_r(in_python, in_r, self._tolerance)
        found = {}
        for name in in_python:
            excuse = partial(noise.excused, name) if noise else None
            found[name] = compare(in_python[name], in_r[name], self._tolerance, excuse)
        return found

    def _noise(self, in_python: Columns, in_r: Columns) -> Noise:
        movement_in_r = self._movement("r", in_r)
        movement_in_python = self._movement("python", in_python)
        return Noise(
            self._tolerance,
            self._data_size,
            r_values=np.concatenate([each.ravel()[:_VALUES_FOR_SCALE] for each in in_r.values()]),
            in_r=lambda: movement_in_r,
            in_python=lambda: movement_in_python,
        )

    def _movement(self, language: str, columns: Columns) -> Columns:
        found = {}
        for name, values in columns.items():
            moved = self._moved(language, name, values)
            found[name] = rounding.movement(values, moved, self._is_zero(language, name, values))
        return found

    def _moved(self, language: str, name: str, values: np.ndarray) -> list[np.ndarray]:
        """Return what became of an output's `values` on each turn of nudging."""
        return [turn.get(name, np.full(values.shape, np.nan)) for turn in self._nudged[language]]

    def _is_zero(self, language: str, name: str, values: np.ndarray) -> np.ndarray:
        if name.startswith("p_value"):  # A tail probability counts, however small it is.
            return np.zeros(values.shape[1:], bool)
        first_turn = self._moved(language, name, values)[0]
        return rounding.is_only_noise(values, first_turn, self._data_size)

    def _noise_of_zeros(self, python: Outputs, r: Outputs, found: Comparisons) -> dict[str, float]:
        """Return how large the noise may be, for each output that is zero but for rounding."""
        excused = [name for name, each in found.items() if each.excused and not each.unequal]
        if not excused:
            return {}
        in_python, in_r = _lined_up(python, r)
        noise = {}
        for name in excused:
            is_zero_in_python = self._is_zero("python", name, in_python[name])
            is_zero_in_r = self._is_zero("r", name, in_r[name])
            if (is_zero_in_python | is_zero_in_r).all():
                noise[name] = _ZERO_MARGIN * float(np.nanmax(np.abs([in_python[name], in_r[name]])))
        return noise

    def _finding(self, python: Outputs, r: Outputs, found: Comparisons) -> Finding:
        in_python, in_r = _lined_up(python, r)
        compared = 0
        for name in in_python:
            compared += int((~np.isnan(in_python[name]) | ~np.isnan(in_r[name])).sum())
        largest = float(np.fmax.reduce([np.nan, *(each.max_rel_diff for each in found.values())]))
        if _count_unequal(found):
            note = self._describe_disagreement(python, r, found)
            return Finding("differs", "same_draws", note, compared, largest)
        if any(RAN_IN_R in message for message in python.problems.message.values()):
            note = "`fits` refused these data, so R has only been compared with itself."
            return Finding("inconclusive", "same_draws", note)
        if not compared:
            return Finding("inconclusive", "same_draws", "Neither language gave a value.")
        note = f"Same data, {len(r.span):,} replicates, within {self._tolerance:g}."
        note += mixed_fits.NOTE if self._is_mixed_fit else ""
        note += rounding.excused_note({name: each.excused for name, each in found.items()})
        return Finding("matches", "same_draws", note, compared, largest)

    def _describe_disagreement(self, python: Outputs, r: Outputs, found: Comparisons) -> str:
        name, *others = [name for name, each in found.items() if each.unequal]
        replicate, *components = found[name].first or (0,)
        is_in_python, is_in_r = name in _columns(python), name in _columns(r)
        if is_in_python and is_in_r:
            where = f"replicate {replicate}" + "".join(f", component {at}" for at in components)
            note = f"{name}: {found[name].describe(where)}"
        else:
            note = f"Only {'Python' if is_in_python else 'R'} gives {name}."
        for language, outputs in {"Python": python, "R": r}.items():
            if failure := outputs.problems.failed.get(replicate):
                note += f" {language} failed there: {failure}"
        if others:
            note += f" {len(others)} more outputs differ."
        note += tested_cause(self._variant.function, partial(self._agrees_as_mended, r))
        return f"{note} Reproduce with: {replay_of(self._scenario, self._variant, replicate)}"

    def _agrees_as_mended(self, r: Outputs) -> bool:
        """Tell whether Python's method, which has been mended for a moment, gives R's outputs."""
        # It gets a scenario of its own, so that nothing of a mended call is remembered.
        own = Scenario(self._scenario.design, self._scenario.point, (self._variant.label,))
        python = _joined([own.apply(self._variant, drawn)[0] for drawn in self._batches(own)])
        return not _count_unequal(self._compare(python, r))


def _count_unequal(found: Comparisons) -> int:
    return sum(each.unequal for each in found.values())


def _joined(parts: list[Outputs]) -> Outputs:
    """Join batches, and count an impossible output as a failure, as a run does."""
    whole = join(parts)
    return replace(whole, targets=whole.possible())


def _columns(outputs: Outputs) -> Columns:
    return by_name(outputs.without("truth"))


def _lined_up(python: Outputs, r: Outputs) -> tuple[Columns, Columns]:
    """Return both languages' columns under the same names, with NaN for what one of them lacks."""
    in_python, in_r = _columns(python), _columns(r)
    # Which calls pass the time limit says nothing of what they compute.
    failures = [*python.problems.failed.items(), *r.problems.failed.items()]
    timed_out = np.isin(r.span, [replicate for replicate, why in failures if TIMED_OUT in why])

    def filled(own: Columns) -> Columns:
        columns = {}
        for name, either in (in_python | in_r).items():
            column = own[name] if name in own else np.full(either.shape, np.nan)
            # Transposed, a vector's replicates are on the last axis, where `timed_out` applies.
            columns[name] = np.where(timed_out, np.nan, column.T).T
        return columns

    return filled(in_python), filled(in_r)
