"""Which unequal values are only rounding noise.

A sum of residuals is 1e-16 in one language and -3e-17 in the other, and both are right. A tail
probability of 2e-36 is just as small, and 0 is wrong for it. The test that tells them apart is to
move the inputs in their last bits: noise then changes by as much as the gap, and a tail
probability stays as it is.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from twinsim.compare.equality import (
    FLOOR,
    SMALLEST,
    TOLERANCE,
    agree_in_logs,
    both_whole,
    could_be_probabilities,
    has_few_digits,
    scale_of,
)

_EPSILON = float(np.finfo(float).eps)
_MARGIN = 100  # Another order of summing errs by more than a nudge of the inputs does.
_CLOSE = 1e-5  # A value that is not small can lose this much to a badly conditioned problem.
_PROBABILITY = re.compile(r"(?i)(^|[$._ ])(p|q|pv|pr\(.*|.*p.?val.*|.*prob.*|.*tail.*)($|[$._])")

Wobbles = Callable[[], Mapping[str, np.ndarray | None]]


@dataclass
class Noise:
    """For one call. The two functions say how far each side's values move, by output."""

    tolerance: float
    input_size: float  # the largest among the arguments and draws; 0 if there are none
    r_values: np.ndarray  # some from every output
    in_r: Wobbles
    in_python: Wobbles

    def excused(
        self, name: str, python: np.ndarray, r: np.ndarray, unequal: np.ndarray
    ) -> np.ndarray:
        with np.errstate(all="ignore"):
            gap, size = abs(python - r), np.maximum(abs(python), abs(r))
            largest = abs(self.r_values[np.isfinite(self.r_values)]).max(initial=1)
            bound = 10 * FLOOR * max(self.input_size, largest)
            counts = both_whole(python, r) & (self.input_size < 2**53)
            doubtful = unequal & np.isfinite(gap) & ~counts
            found = doubtful & self._near_zero(python, r, gap)
            allowed = np.maximum(bound, _CLOSE * size)
            doubtful &= gap <= allowed
            if not (doubtful & ~found).any():
                return found
            found |= doubtful & _lost_to_subtraction(python, r, gap)
            if not _PROBABILITY.search(name):
                found |= self._last_bits(python, r, doubtful)
            if (doubtful & ~found).any():
                found |= doubtful & _moves(self.in_r().get(name), gap, allowed)
            # R's exact zero may be one by construction, where Python computes it.
            if (zeros := doubtful & ~found & (r == 0)).any():
                found |= zeros & _moves(self.in_python().get(name), gap, allowed)
        return found

    def _near_zero(self, python: np.ndarray, r: np.ndarray, gap: np.ndarray) -> np.ndarray:
        """A wider tolerance is for fits, whose error does not shrink with a coefficient's size."""
        if self.tolerance <= TOLERANCE:
            return np.zeros(r.shape, bool)
        floor = self.tolerance * SMALLEST * scale_of(r)
        sizeable = np.minimum(abs(python), abs(r)) >= SMALLEST * floor
        signed = (python * r < 0) | (r == 0) | (sizeable & (not could_be_probabilities(r)))
        return (signed | agree_in_logs(python, r, self.tolerance)) & (gap <= floor)

    def _last_bits(self, python: np.ndarray, r: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Noise that comes from constants in the code, which cannot be nudged."""
        unit = _EPSILON * min(max(scale_of(self.r_values), self.input_size) or 1, 1e4)
        size = np.maximum(abs(python), abs(r))
        among = among & (size <= 64 * unit) & (size >= unit / 1000)
        if not among.any():
            return among
        # What is left of 1 minus a probability has few digits too, but is a multiple of 2^-53.
        in_python = has_few_digits(python, among) & (python * 2**53 % 1 != 0)
        return among & (has_few_digits(r, among) | in_python | (python * r < 0))


def _moves(wobble: np.ndarray | None, gap: np.ndarray, allowed: np.ndarray) -> np.ndarray | bool:
    """A far larger move is a jump, as when a tie is broken, and excuses nothing."""
    if wobble is None or wobble.shape != gap.shape:
        return False
    return (gap <= _MARGIN * abs(wobble)) & (abs(wobble) <= _MARGIN * allowed)


def _lost_to_subtraction(python: np.ndarray, r: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """R's own `1 - pnorm(z)` is right to within 1e-16 only, however small it is."""
    from_one = [(x >= 0) & (x < 1e-4) & (x * 2**53 % 1 == 0) for x in (python, r)]
    return (gap <= 4 * _EPSILON) & from_one[1] & (from_one[0] | (gap < r / 100))
