"""One method in both languages on the same data, in one scenario."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from twinsim.compare.equality import Comparison, compare
from twinsim.compare.noise import NUDGES, Noise
from twinsim.compare.verdict import Finding
from twinsim.config import Point
from twinsim.crosscheck import rounding
from twinsim.crosscheck.causes import tested_cause
from twinsim.crosscheck.rows import by_name, row
from twinsim.engine import Drawn, Outputs, Scenario, join
from twinsim.measures import SCORES, Columns
from twinsim.processes.monitor import TIMED_OUT
from twinsim.results.messages import replay_of
from twinsim.results.rows import Row
from twinsim.study.binding import Twins

_MOST_BLOCKS = 32  # Where the data are huge, fewer replicates are compared.
_FEW = 20  # unequal values, which may be noise that the nudges so far have happened to miss
_ZERO_MARGIN = 100  # over the largest noise that was seen


class SameData:
    """`stored` are Python's outputs on the first replicates, from its run."""

    def __init__(self, twins: Twins, point: Point, label: str, stored: Outputs) -> None:
        self._scenario = Scenario.latest(twins.design("python"), point)
        [self._variant] = [each for each in self._scenario.variants if each.label == label]
        self._twin = twins.twin_of(self._variant)
        self._tolerance = twins.options(self._variant.method).tolerance
        self._count = min(len(stored.span), _MOST_BLOCKS * self._scenario.largest)
        self._stored, self._data_size, self._r_drew = stored, 1.0, False
        # Each language's outputs on nudged data, turn by turn.
        self._nudged: dict[str, list[Columns]] = {"python": [], "r": []}

    def row(self) -> Row | None:
        """Return the finding, or None if R's twin draws and so cannot be expected to agree."""
        python, r = self._on_plain_data()
        found = self._compared(python, r)
        if _unequal(found) and self._r_drew:
            return None
        # Before accusing a method, see how far the data's last bits move its outputs.
        for turn in range(1, NUDGES + 1):
            if not _unequal(found) or (turn > 1 and _unequal(found) > _FEW):
                break
            self._run_nudged(turn)
            found = self._compared(python, r)
        finding = self._finding(python, r, found)
        if self._r_drew and finding.verdict != "matches":
            return None
        zeros = {rounding.NOISE: self._zeros(python, r, found)}
        return row(self._scenario.point, self._variant.label, finding) | zeros

    def _batches(self, scenario: Scenario) -> Iterator[Drawn]:
        for batch in scenario.batches.covering(0, self._count):
            yield scenario.data_for(range(batch.start, min(batch.stop, self._count)))

    def _on_plain_data(self) -> tuple[Outputs, Outputs]:
        # Of a vector, only the scores are stored.
        is_whole = not any(x.keys() & set(SCORES) for x in self._stored.targets.values())
        in_python, in_r = [self._stored.cut(0, self._count)] if is_whole else [], []
        for drawn in self._batches(self._scenario):
            outputs, calls = self._scenario.apply(self._twin, drawn)
            self._r_drew |= calls.drew
            in_r.append(outputs)
            if not is_whole:
                in_python.append(self._scenario.outputs(self._variant, drawn))
        return _joined(in_python), _joined(in_r)

    def _run_nudged(self, turn: int) -> None:
        parts: dict[str, list[Outputs]] = {"python": [], "r": []}
        for drawn in self._batches(self._scenario):
            if drawn.batch:
                drawn, size = rounding.nudged_data(drawn, turn)
                self._data_size = max(self._data_size, size)
            for language, variant in ("r", self._twin), ("python", self._variant):
                parts[language].append(self._scenario.apply(variant, drawn)[0])
        for language, outputs in parts.items():
            self._nudged[language].append(_columns(_joined(outputs)))

    def _compared(self, python: Outputs, r: Outputs) -> dict[str, Comparison]:
        """By output. Nothing is excused before the data have been nudged."""
        ours, theirs = _lined_up(python, r)
        if not self._nudged["r"]:
            return {name: compare(ours[name], theirs[name], self._tolerance) for name in ours}
        in_r, in_python = self._movement("r", theirs), self._movement("python", ours)
        some = np.concatenate([values.ravel()[:1000] for values in theirs.values()])
        noise = Noise(self._tolerance, self._data_size, some, lambda: in_r, lambda: in_python)
        return {
            name: compare(ours[name], theirs[name], self._tolerance, partial(noise.excused, name))
            for name in ours
        }

    def _moved(self, language: str, name: str, values: np.ndarray) -> list[np.ndarray]:
        return [each.get(name, np.full(values.shape, np.nan)) for each in self._nudged[language]]

    def _is_zero(self, language: str, name: str, values: np.ndarray) -> np.ndarray:
        if name.startswith("p_value"):  # A tail probability counts, however small it is.
            return np.zeros(values.shape[1:], bool)
        first = self._moved(language, name, values)[0]
        return rounding.is_only_noise(values, first, self._data_size)

    def _movement(self, language: str, columns: Columns) -> Columns:
        return {
            name: rounding.movement(
                values, self._moved(language, name, values), self._is_zero(language, name, values)
            )
            for name, values in columns.items()
        }

    def _zeros(self, python: Outputs, r: Outputs, found: dict[str, Comparison]) -> dict[str, float]:
        """For each output that is zero but for rounding, how large its noise may be."""
        zeros = {}
        names = [name for name, each in found.items() if each.excused and not each.unequal]
        ours, theirs = _lined_up(python, r) if names else ({}, {})
        for name in names:
            in_python = self._is_zero("python", name, ours[name])
            if (in_python | self._is_zero("r", name, theirs[name])).all():
                zeros[name] = _ZERO_MARGIN * float(np.nanmax(np.abs([ours[name], theirs[name]])))
        return zeros

    def _finding(self, python: Outputs, r: Outputs, found: dict[str, Comparison]) -> Finding:
        ours, theirs = _lined_up(python, r)
        present = (~np.isnan(ours[name]) | ~np.isnan(theirs[name]) for name in ours)
        compared = sum(int(each.sum()) for each in present)
        largest = float(np.fmax.reduce([np.nan, *(each.max_rel_diff for each in found.values())]))
        if _unequal(found):
            note = self._disagreement(python, r, found)
            return Finding("differs", "same_draws", note, compared, largest)
        if not compared:
            return Finding("inconclusive", "same_draws", "Neither language gave a value.")
        note = f"Same data, {len(r.span):,} replicates, within {self._tolerance:g}."
        note += rounding.excused_note({name: each.excused for name, each in found.items()})
        return Finding("matches", "same_draws", note, compared, largest)

    def _disagreement(self, python: Outputs, r: Outputs, found: dict[str, Comparison]) -> str:
        name, *others = [name for name, each in found.items() if each.unequal]
        replicate, *components = found[name].first or (0,)
        where = f"replicate {replicate}" + "".join(f", component {at}" for at in components)
        note = f"{name}: {found[name].describe(where)}"
        if (name in _columns(python)) != (name in _columns(r)):
            note = f"Only {'Python' if name in _columns(python) else 'R'} gives {name}."
        for language, side in ("Python", python), ("R", r):
            if failure := side.problems.failed.get(replicate):
                note += f" {language} failed there: {failure}"
        note += f" {len(others)} more outputs differ." if others else ""
        note += tested_cause(self._variant.function, partial(self._agrees_now, r))
        return f"{note} Reproduce with: {replay_of(self._scenario, self._variant, replicate)}"

    def _agrees_now(self, r: Outputs) -> bool:
        """Whether Python's method, which has been mended for a moment, gives R's outputs."""
        # A scenario of its own, so that nothing of a mended call is remembered.
        own = Scenario(self._scenario.design, self._scenario.point, (self._variant.label,))
        python = _joined([own.apply(self._variant, drawn)[0] for drawn in self._batches(own)])
        return not _unequal(self._compared(python, r))


def _unequal(found: dict[str, Comparison]) -> int:
    return sum(each.unequal for each in found.values())


def _joined(parts: list[Outputs]) -> Outputs:
    whole = join(parts)
    return replace(whole, targets=whole.possible())


def _columns(outputs: Outputs) -> Columns:
    return by_name(outputs.without("truth"))


def _lined_up(python: Outputs, r: Outputs) -> tuple[Columns, Columns]:
    """Both languages' columns under the same names, with NaN for what one of them lacks."""
    ours, theirs = _columns(python), _columns(r)
    # Which calls pass the time limit says nothing of what they compute.
    failures = [*python.problems.failed.items(), *r.problems.failed.items()]
    in_time = ~np.isin(r.span, [replicate for replicate, why in failures if TIMED_OUT in why])

    def filled(own: Columns) -> Columns:
        return {
            name: np.where(in_time, own.get(name, np.full(like.shape, np.nan)).T, np.nan).T
            for name, like in (ours | theirs).items()
        }

    return filled(ours), filled(theirs)
