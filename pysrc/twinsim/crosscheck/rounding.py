"""Measuring how far a method's outputs move when its data move in their last bits.

`twinsim.compare.noise` decides from that which gaps between the languages are rounding noise.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from twinsim.compare.noise import nudge_factors
from twinsim.engine import Drawn
from twinsim.engine.functions import Listed

NOISE = ("noise",)  # in a row: for each output that is zero up to rounding, how large it may be
_LARGEST_NOISE = 1e-10  # relative to the data, or to 1 if they are smaller
_USUAL = 0.9  # the quantile of the replicates' shifts that counts as usual
# An output whose usual relative shift is above the first of these has jumps, as at a threshold.
# Above the second, it has no reliable digits.
_JUMPING_SHIFT = 1e-4
_NOISY_SHIFT = 0.01


def excused_note(counts: Mapping[str, int]) -> str:
    """Return a sentence on the values that were excused, which are counted by output."""
    total = sum(counts.values())
    if not total:
        return ""
    values = "1 unequal value" if total == 1 else f"{total:,} unequal values"
    names = ", ".join(name for name, count in counts.items() if count)
    return f" Excused as rounding noise: {values} of {names}."


def nudged_data(drawn: Drawn, turn: int) -> tuple[Drawn, float]:
    """Return the same data but for their last bits, and the size of the largest number in them."""
    sizes: list[float] = []  # of each array that has been nudged

    def nudge(data: Any, dtype_kinds: str) -> Any:
        if isinstance(data, dict):
            return {key: nudge(part, dtype_kinds) for key, part in data.items()}
        if type(data) in (list, tuple):
            return type(data)(nudge(part, dtype_kinds) for part in data)
        if hasattr(data, "columns"):
            for name in data.columns:
                data[name] = nudge(data[name], dtype_kinds)
            return data
        dtype = np.dtype(float) if type(data) is float else getattr(data, "dtype", None)
        if getattr(dtype, "kind", "O") not in dtype_kinds:
            return data
        values = np.asarray(data, float)
        sizes.append(float(abs(values[np.isfinite(values)]).max(initial=0)))
        return data * nudge_factors(values, turn)[()]

    assert drawn.batch
    items = nudge(drawn.batch.items(), "f")
    if not sizes:  # Whole numbers may be indices, so they move only if nothing else can.
        items = nudge(items, "iu")
    return replace(drawn, batch=Listed(items)), max([1.0, *sizes])


@np.errstate(all="ignore")
def movement(values: np.ndarray, moved: Sequence[np.ndarray], is_zero: np.ndarray) -> np.ndarray:
    """Return how far each value moves. `moved` is the output on nudged data, turn by turn.

    One value may stay put by chance, so it is also given what is usual among the replicates.
    """
    shifts = np.nan_to_num(abs(np.array(moved) - values), posinf=0)
    size = np.nan_to_num(abs(values))
    relative_shift = _usual_relative_shift(values, moved[0])
    # An output that crosses zero is as noisy there as elsewhere. One that does not may be a tail.
    crosses_zero = (values < 0).any(axis=0) & (values > 0).any(axis=0)
    usual = np.where(crosses_zero, np.quantile(shifts[0], _USUAL, axis=0), relative_shift * size)
    largest = np.maximum(usual, shifts.max(axis=0))
    # A jump in the method excuses nothing.
    largest = np.where(relative_shift <= _JUMPING_SHIFT, largest, 0)
    return np.where(is_zero, size.max(axis=0), largest)


@np.errstate(all="ignore")
def is_only_noise(values: np.ndarray, moved: np.ndarray, data_size: float) -> np.ndarray:
    """Tell, for each column of an output, whether it is zero but for rounding.

    Noise changes by as much as its own size, whereas a tail probability keeps its leading digits.
    """
    is_tiny = np.nan_to_num(abs(values)).max(axis=0) <= _LARGEST_NOISE * data_size
    return is_tiny & (_usual_relative_shift(values, moved) > _NOISY_SHIFT)


def _usual_relative_shift(values: np.ndarray, moved: np.ndarray) -> np.ndarray:
    shift = np.nan_to_num(abs(moved - values), posinf=0)
    relative = np.nan_to_num(shift / np.fmax(abs(values), abs(moved)))
    return np.quantile(relative, _USUAL, axis=0)
