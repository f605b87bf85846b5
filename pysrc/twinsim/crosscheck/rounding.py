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


def excused_note(counts: Mapping[str, int]) -> str:
    """Return a sentence on the values that were excused, which are counted by output."""
    if not (total := sum(counts.values())):
        return ""
    values = "1 unequal value" if total == 1 else f"{total:,} unequal values"
    names = ", ".join(name for name, count in counts.items() if count)
    return f" Excused as rounding noise: {values} of {names}."


def nudged_data(drawn: Drawn, turn: int) -> tuple[Drawn, float]:
    """Return the same data but for their last bits, and the size of the largest number in them."""
    sizes = [1.0]

    def nudge(data: Any, kinds: str) -> Any:
        if isinstance(data, dict):
            return {key: nudge(part, kinds) for key, part in data.items()}
        if type(data) in (list, tuple):
            return type(data)(nudge(part, kinds) for part in data)
        if hasattr(data, "columns"):
            for name in data.columns:
                data[name] = nudge(data[name], kinds)
            return data
        dtype = np.dtype(float) if type(data) is float else getattr(data, "dtype", None)
        if getattr(dtype, "kind", "O") not in kinds:
            return data
        values = np.asarray(data, float)
        sizes.append(float(abs(values[np.isfinite(values)]).max(initial=0)))
        return data * nudge_factors(values, turn)[()]

    assert drawn.batch
    items = nudge(drawn.batch.items(), "f")
    if len(sizes) == 1:  # Whole numbers may be indices, so they move only if nothing else can.
        items = nudge(items, "iu")
    return replace(drawn, batch=Listed(items)), max(sizes)


@np.errstate(all="ignore")
def movement(values: np.ndarray, moved: Sequence[np.ndarray], is_zero: np.ndarray) -> np.ndarray:
    """Return how far each value moves. `moved` is the output on nudged data, turn by turn.

    One value may stay put by chance, so it is also given what is usual among the replicates.
    """
    shifts = np.nan_to_num(abs(np.array(moved) - values), posinf=0)
    size, relative = np.nan_to_num(abs(values)), _usual_relative_shift(values, moved[0])
    # An output that crosses zero is as noisy there as elsewhere. One that does not may be a tail.
    crosses = (values < 0).any(axis=0) & (values > 0).any(axis=0)
    usual = np.where(crosses, np.quantile(shifts[0], 0.9, axis=0), relative * size)
    # A large move of a real value is a jump in the method, as at a threshold, and excuses nothing.
    smooth = np.where(relative <= 1e-4, np.maximum(usual, shifts.max(axis=0)), 0)
    return np.where(is_zero, size.max(axis=0), smooth)


@np.errstate(all="ignore")
def is_only_noise(values: np.ndarray, moved: np.ndarray, data_size: float) -> np.ndarray:
    """Whether an output is zero but for rounding, by column.

    Noise changes by as much as its own size, whereas a tail probability keeps its leading digits.
    """
    is_tiny = np.nan_to_num(abs(values)).max(axis=0) <= _LARGEST_NOISE * data_size
    return is_tiny & (_usual_relative_shift(values, moved) > 0.01)


def _usual_relative_shift(values: np.ndarray, moved: np.ndarray) -> np.ndarray:
    shift = np.nan_to_num(abs(moved - values), posinf=0)
    return np.quantile(np.nan_to_num(shift / np.fmax(abs(values), abs(moved))), 0.9, axis=0)
