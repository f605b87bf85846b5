"""Calling the original and the port side by side, on seeds that derive from one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from twinsim.compare.equality import relative_gaps, unequal_pairs
from twinsim.compare.noise import NUDGES, Noise
from twinsim.errors import CodeError
from twinsim.ports.arguments.data import floats_in, nudged_arguments
from twinsim.ports.original.draws import DrawLog
from twinsim.ports.original.interface import Detail, Original, Reply
from twinsim.ports.pair.pairing import Pairing, Supplier
from twinsim.ports.run.port import Port, Usage
from twinsim.ports.seeds import derived_seed
from twinsim.ports.values.lining import Lineup, Skip
from twinsim.ports.values.movement import movement_among
from twinsim.ports.values.pairs import Output, Selection
from twinsim.ports.values.trees import Tree


@dataclass
class Trial:
    """One call of each. `whole` means that each took exactly the draws that the other did."""

    index: int
    outputs: dict[str, Output]
    usage: Usage
    tolerance: float
    skipped: dict[tuple[Skip, str], None] = field(default_factory=dict)
    reached: frozenset[int] = frozenset()  # R's branches
    whole: bool = False
    lockstep: bool = False  # They also made equally many requests.
    seeded_in_r: bool = False  # A seed of R's was replaced.
    excused: int = 0  # Unequal values that are noise. They stand as R's in `outputs`.

    @cached_property
    def _compared(self) -> dict[str, tuple[np.ndarray, np.ndarray] | None]:
        found: dict[str, tuple[np.ndarray, np.ndarray] | None] = dict.fromkeys(self.outputs)
        for name, output in self.outputs.items():
            if pair := output.as_numbers():
                gaps = relative_gaps(*pair)
                found[name] = gaps, unequal_pairs(*pair, self.tolerance, gaps)
        return found

    @cached_property
    def gaps(self) -> dict[str, np.ndarray | None]:
        """Relative gaps by output; None where the shapes or names disagree."""
        return {name: found and found[0] for name, found in self._compared.items()}

    def faults(self, name: str) -> np.ndarray | None:
        found = self._compared.get(name)
        return found[1] if found else None

    def unequal(self, name: str) -> int:
        faults = self.faults(name)
        return 1 if faults is None else int(np.count_nonzero(faults))

    @cached_property
    def agrees(self) -> bool:
        return not any(map(self.unequal, self.outputs))

    @property
    def proves(self) -> bool:
        return self.agrees and self.usage.all_recorded

    @property
    def size(self) -> int:
        """How many of R's values have a counterpart. Labels are compared too, but not counted."""
        paired = (x for x in self.outputs.values() if x.python is not None and not x.is_label)
        return sum(output.r.size for output in paired if output.r is not None)

    @property
    def has_content(self) -> bool:
        """Whether either side returned anything but missing values."""
        outputs = (output for output in self.outputs.values() if not output.is_label)
        arrays = (x for output in outputs for x in (output.r, output.python) if x is not None)
        return any(item is not None and item == item for x in arrays for item in x.flat)

    def sides(self) -> tuple[dict[str, np.ndarray | None], dict[str, np.ndarray | None]]:
        """Python's arrays and R's, by output. An output that agrees is R's on both sides."""
        outputs = self.outputs.items()
        python = {name: x.python if self.unequal(name) else x.r for name, x in outputs}
        return python, {name: x.r for name, x in outputs}

    def fingerprint(self, side: int) -> int:
        return hash(tuple(output.fingerprint[side] for output in self.outputs.values()))

    @property
    def largest_gap(self) -> float:
        """Among pairs of numbers."""
        numeric = (
            gaps[np.isfinite(gaps)]
            for name, gaps in self.gaps.items()
            if gaps is not None and not self.outputs[name].has_text
        )
        return float(np.fmax.reduce(np.concatenate([[np.nan], *numeric])))


@dataclass(frozen=True)
class Trials:
    """The calls of one check, numbered. Asking again for one gives the same result."""

    original: Original
    port: Port
    selection: Selection
    seed: int
    tolerance: float
    on_call: Callable[[], object] | None = None
    change_draws: Callable[[DrawLog], DrawLog] | None = None  # before the port gets them, in a test
    _studied: set[int] = field(default_factory=lambda: {0})

    def against(self, original: Original) -> "Trials":
        """The same check on the arguments of another original."""
        return replace(self, original=original, port=self.port.with_args(original.args))

    def with_draws(self, runs: Iterable[Trial]) -> list[Trial]:
        """Without a recording's later calls, which come without their draws."""
        return [run for run in runs if run.index <= self.original.last_with_draws]

    def draw_log(self, index: int) -> DrawLog:
        """R's draws with their call sites. Later runs of that call use the same log."""
        self._studied.add(index)
        return self.original.run(index, "sites").draw_log

    def run(
        self, index: int, pairing: Pairing | None, withheld: frozenset[int] = frozenset()
    ) -> Trial:
        """With no pairing, each language draws from its own generator."""
        detail: Detail = "draws" if pairing else "nothing"
        if index in self._studied or (pairing and pairing.by_site):
            detail = "sites"
        reply = self.original.run(index, detail)
        draw_log = DrawLog() if reply.draw_log.repeated else reply.draw_log
        value, usage = self._python(self.port, index, draw_log, pairing, withheld)
        trial = self._trial(index, reply, value, usage)
        took_all = usage.found == reply.draw_log.size and not reply.draw_log.unrecorded
        trial.whole = usage.all_recorded and took_all
        trial.lockstep, trial.seeded_in_r = usage.requests == reply.draw_log.calls, reply.seeded
        if trial.agrees:
            return trial
        return self._without_noise(
            trial, reply, value, lambda: self.nudges(index, draw_log, pairing)
        )

    def as_seeded(self, turn: int) -> Trial:
        """Both sides with their own seeds, of which any among the arguments move on by `turn`."""
        reply = self.original.run(turn, "as seeded")
        return self._trial(turn, reply, *self.port.run_as_seeded(turn))

    def port_value(self, index: int, pairing: Pairing | None) -> Tree:
        return self._python(self.port, index, self.draw_log(index), pairing)[0]

    def nudges(self, index: int, draw_log: DrawLog, pairing: Pairing | None) -> list[Tree]:
        """The port's results when its inputs move in their last bits."""
        results = []
        for turn in range(1, NUDGES + 1):
            port = self.port.with_args(nudged_arguments(self.port.args, turn))
            with suppress(CodeError):
                results.append(self._python(port, index, draw_log.nudged(turn), pairing)[0])
        return results

    def _python(
        self,
        port: Port,
        index: int,
        draw_log: DrawLog,
        pairing: Pairing | None,
        withheld: frozenset[int] = frozenset(),
    ) -> tuple[Tree, Usage]:
        seed = derived_seed(self.seed, "python", index)
        draw_log = self.change_draws(draw_log) if self.change_draws else draw_log
        supplier = Supplier(draw_log, pairing, withheld, seed) if pairing else None
        return port.run(seed, supplier, index if self.original.sets_seed else 0)

    def _trial(self, index: int, reply: Reply, value: Tree, usage: Usage) -> Trial:
        if self.on_call:
            self.on_call()
        lineup = Lineup(reply.value, value, self.selection)
        return Trial(index, lineup.outputs, usage, self.tolerance, lineup.skipped, reply.reached)

    def _without_noise(
        self, trial: Trial, reply: Reply, value: Tree, nudges: Callable[[], list[Tree]]
    ) -> Trial:
        def in_r() -> dict[str, np.ndarray | None]:
            movement = self.original.movement(trial.index)
            outputs = Lineup(movement, value, self.selection).outputs if movement else {}
            return {name: x.r for name, x in outputs.items() if not x.has_text}

        def in_python() -> dict[str, np.ndarray | None]:
            movement = movement_among(nudges())
            outputs = Lineup(reply.value, movement, self.selection).outputs if movement else {}
            return {name: x.python for name, x in outputs.items() if not x.has_text}

        numeric = [x for x in trial.outputs.values() if x.r is not None and not x.has_text]
        values = np.concatenate([[], *(x.r.ravel()[:1000] for x in numeric if x.r is not None)])
        size = max(self._argument_size, self.original.is_random)
        noise = Noise(self.tolerance, size, values, cache(in_r), cache(in_python))
        outputs, count = dict(trial.outputs), 0
        for output in numeric:
            faults, python, r = trial.faults(output.name), output.python, output.r
            if faults is not None and faults.any() and python is not None and r is not None:
                excused = noise.excused(output.name, python, r, faults)
                outputs[output.name] = replace(output, python=np.where(excused, r, python))
                count += int(excused.sum())
        return replace(trial, outputs=outputs, excused=count) if count else trial

    @cached_property
    def _argument_size(self) -> float:
        sizes = (abs(x[np.isfinite(x)]).max(initial=0) for x in floats_in(self.original.args))
        return float(max(sizes, default=0))
