"""Calling the original and the port side by side, on seeds that derive from one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from twinsim.checks.compare import relative_gaps
from twinsim.checks.ports.outputs import Output, line_up
from twinsim.checks.ports.piles import Dealer, Pairing
from twinsim.checks.ports.recording import Recording
from twinsim.checks.ports.sides import Original, Port, Usage


def derived_seed(*parts: object) -> int:
    """A seed that both R and NumPy accept."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:4]) >> 1


def as_numbers(output: Output) -> tuple[np.ndarray, np.ndarray] | None:
    """Python's and R's values, with a code for each string; None unless their shapes agree."""
    python, r = output.python, output.r
    if python is None or r is None or python.shape != r.shape:
        return None
    if python.dtype == r.dtype == float:
        return python, r
    codes: dict[Any, int] = {}
    coded = [
        np.nan if item is None or item != item else codes.setdefault(item, len(codes) + 1)
        for item in (*python.flat, *r.flat)
    ]
    # Alternate signs, so that no tolerance can take one code for the next.
    both = np.array(coded, float).reshape(2, *r.shape)
    return both[0], np.where(both[0] == both[1], both[1], -both[1])


@dataclass
class Trial:
    """One call of each. `whole` means that each took exactly the draws that the other did."""

    index: int
    outputs: dict[str, Output]
    usage: Usage
    whole: bool
    lockstep: bool  # They also made equally many requests.
    tolerance: float

    @cached_property
    def gaps(self) -> dict[str, np.ndarray | None]:
        """Relative gaps by output; None where the shapes or names disagree."""
        pairs = {name: as_numbers(output) for name, output in self.outputs.items()}
        return {name: pair and relative_gaps(*pair) for name, pair in pairs.items()}

    def unequal(self, name: str) -> int:
        gaps = self.gaps[name]
        return 1 if gaps is None else int(np.count_nonzero(gaps > self.tolerance))

    @cached_property
    def agrees(self) -> bool:
        return not any(map(self.unequal, self.outputs))

    @property
    def proves(self) -> bool:
        return self.agrees and self.usage.all_recorded

    @property
    def size(self) -> int:
        return sum(output.r.size for output in self.outputs.values() if output.r is not None)

    @property
    def has_content(self) -> bool:
        """Whether either side returned anything but missing values."""
        arrays = (x for side in self.sides() for x in side.values() if x is not None)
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


class Trials:
    """The calls of one check, numbered. Asking again for one gives the same result."""

    def __init__(
        self,
        original: Original,
        port: Port,
        seed: int,
        tolerance: float,
        on_call: Callable[[], object] | None = None,
    ) -> None:
        self.original, self.port, self.tolerance = original, port, tolerance
        self.latest = 0
        self._studied = {0}
        self._seed, self._on_call = seed, on_call
        self._r = lru_cache(6)(
            lambda index, detail: original.run(derived_seed(seed, "r", index), detail)
        )

    def recording(self, index: int) -> Recording:
        """R's draws with their call sites. Later runs of that call use the same recording."""
        self._studied.add(index)
        return self._r(index, "sites")[1]

    def run(
        self,
        index: int,
        pairing: Pairing | None,
        withheld: frozenset[int] = frozenset(),
        changed: dict[str, Any] | None = None,
    ) -> Trial:
        """With no pairing, each language draws from its own generator."""
        self.latest = max(self.latest, index)
        detail = "draws" if pairing else "nothing"
        if index in self._studied or (pairing and pairing.by_site):
            detail = "sites"
        r_value, recording = self._r(index, detail)
        usable = Recording() if recording.repeated else recording
        dealer = Dealer(usable, pairing, withheld) if pairing else None
        value, usage = self.port.run(derived_seed(self._seed, "python", index), dealer, changed)
        whole = usage.all_recorded and usage.found == recording.size and not recording.unrecorded
        if self._on_call:
            self._on_call()
        lockstep = usage.requests == recording.calls
        return Trial(index, line_up(r_value, value), usage, whole, lockstep, self.tolerance)
