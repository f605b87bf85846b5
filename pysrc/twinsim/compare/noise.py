"""Which unequal values are only rounding noise.

A sum of residuals is 1e-16 in one language and -3e-17 in the other, and both are right. A tail
probability of 2e-36 is just as small, and 0 is wrong for it. The test that tells them apart is to
move the inputs in their last bits: noise then changes by as much as the gap, and a tail
probability stays as it is.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from twinsim.compare.equality import FLOOR, SMALLEST, TOLERANCE, both_whole

NUDGES = 6  # Noise takes few values, so it can be the same in two or three calls by chance.
_EPSILON = float(np.finfo(float).eps)
_MARGIN = 100  # Another order of summing errs by more than a nudge of the inputs does.
_CLOSE = 1e-5  # A value that is not small can lose this much to a badly conditioned problem.
_PROBABILITY = re.compile(r"(?i)(^|[$._ ])(p|q|pv|pr\(.*|.*p.?val.*|.*prob.*|.*tail.*)($|[$._])")

# How far each value moves when the inputs move in their last bits, by output.
Movement = Callable[[], Mapping[str, np.ndarray | None]]


def nudged(values: np.ndarray, turn: int, most: int = 4) -> np.ndarray:
    """Move values away from zero by 1 to `most` last bits, in another way on each turn.

    A value's move depends on that value alone, so ties stay ties. `most` is a power of two.
    """
    return values * nudge_factors(values, turn, most)


def nudge_factors(values: np.ndarray, turn: int, most: int = 4) -> np.ndarray:
    bits = np.array(values, float, ndmin=1, order="C").view(np.uint64)
    factor = np.uint64((0x9E3779B97F4A7C15 * (2 * turn + 1)) % 2**64)
    mixed = (bits ^ (bits >> np.uint64(31))) * factor
    steps = 1 + (mixed >> np.uint64(65 - most.bit_length()))
    return (1 + steps * _EPSILON).reshape(np.shape(values))


@dataclass
class Noise:
    """The rule, for one comparison of some outputs.

    `in_r` and `in_python` run the code again, so they are called only if they are needed. Without
    them, only values that are a mere few bits are excused.
    """

    tolerance: float
    input_size: float = 0  # the largest among the arguments and draws; 0 if there are none
    r_values: np.ndarray = field(default_factory=lambda: np.zeros(0))  # some from every output
    in_r: Movement = dict
    in_python: Movement = dict

    def excused(
        self, name: str, python: np.ndarray, r: np.ndarray, unequal: np.ndarray
    ) -> np.ndarray:
        """Return which of the `unequal` pairs of the output `name` are noise."""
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
        near_zero = SMALLEST * _scale_of(r)
        floor = self.tolerance * near_zero
        sizeable = np.minimum(abs(python), abs(r)) >= SMALLEST * floor
        signed = (python * r < 0) | (r == 0) | (sizeable & (not _could_be_probabilities(r)))
        is_small = (abs(r) <= near_zero) & (gap <= floor)
        return is_small & (signed | _agree_in_logs(python, r, self.tolerance))

    def _last_bits(self, python: np.ndarray, r: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Noise that comes from constants in the code, which cannot be nudged."""
        unit = _EPSILON * min(max(_scale_of(self.r_values), self.input_size) or 1, 1e4)
        size = np.maximum(abs(python), abs(r))
        among = among & (size <= 64 * unit) & (size >= unit / 1000)
        if not among.any():
            return among
        # What is left of 1 minus a probability has few digits too, but is a multiple of 2^-53.
        in_python = _has_few_digits(python, among) & (python * 2**53 % 1 != 0)
        return among & (_has_few_digits(r, among) | in_python | (python * r < 0))


def _moves(movement: np.ndarray | None, gap: np.ndarray, allowed: np.ndarray) -> np.ndarray | bool:
    """A far larger move is a jump, as when a tie is broken, and excuses nothing."""
    if movement is None or movement.shape != gap.shape:
        return False
    return (gap <= _MARGIN * abs(movement)) & (abs(movement) <= _MARGIN * allowed)


def _lost_to_subtraction(python: np.ndarray, r: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """R's own `1 - pnorm(z)` is right to within 1e-16 only, however small it is."""
    from_one = [(x >= 0) & (x < 1e-4) & (x * 2**53 % 1 == 0) for x in (python, r)]
    return (gap <= 4 * _EPSILON) & from_one[1] & (from_one[0] | (gap < r / 100))


def _agree_in_logs(python: np.ndarray, r: np.ndarray, tolerance: float) -> np.ndarray:
    """A far tail magnifies its statistic's error: a p-value's logarithm goes with the square."""
    return (r > 0) & (abs(np.log(python / r)) <= 2 * tolerance * abs(np.log(r)))


def _could_be_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _has_few_digits(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether each of some values could be a few last bits, perhaps divided by a count.

    The difference of two nearly equal numbers is such a value; a tail probability is not.
    """
    distinct, places = np.unique(values[among], return_inverse=True)
    few, found = np.zeros(distinct.size, bool), np.zeros(np.shape(values), bool)
    digits = np.frexp(np.outer(distinct[:500], np.arange(1, 2001)))[0] * 2**16
    few[:500] = (abs(digits - digits.round()) < 1e-10).any(axis=1)
    found[among] = few[places]
    return found


def _scale_of(values: np.ndarray) -> float:
    """The typical size of an output. Not its maximum: one huge value would excuse all others."""
    sizes = abs(values[np.isfinite(values)])
    sizes = sizes[sizes > min(FLOOR * sizes.max(initial=0), TOLERANCE)]  # Not zeros in disguise.
    middle = (sizes.size - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if sizes.size else 0.0
