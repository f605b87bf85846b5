"""Which gaps between a study's outputs rounding explains, and which a large offset would hide."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from twinsim.compare.equality import Comparison, compare, show_pair
from twinsim.engine import Drawn
from twinsim.engine.functions import Listed

NOISE = ("noise",)  # in a row: for each output that is zero up to rounding, how large it may be
_LAST_BITS = 1e-14
_LARGEST_NOISE = 1e-10  # relative to the data, or to 1 if they are smaller


def spread_of(values: np.ndarray) -> np.ndarray:
    """The range of the middle 80% over replicates, or infinity where they are all but constant."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=0, keepdims=True) - 1, 0)
    low, high = (np.take_along_axis(ordered, last * k // 10, 0)[0] for k in (1, 9))
    return np.where(high - low > _LAST_BITS * abs(high), high - low, np.inf)


def allowance(values: np.ndarray, spread: np.ndarray | float, tolerance: float) -> np.ndarray:
    """The gap that the tolerance allows, however far from zero the values lie.

    Relative to 1e9 + x, a tolerance of 1e-9 would excuse any mistake in x. So a value counts as at
    most 1,000 spreads, plus as much of its size as rounding needs.
    """
    return tolerance * np.minimum(abs(values), 1e3 * spread + 1e-5 * abs(values))


@np.errstate(all="ignore")
def compare_outputs(
    python: np.ndarray,
    r: np.ndarray,
    tolerance: float,
    spread: float | None = None,
) -> Comparison:
    """`compare`, for values with a row per replicate, where an offset excuses nothing."""
    found = compare(python, r, tolerance)
    if found.unequal or not r.size:
        return found
    usual = spread_of(r) if spread is None else spread
    allowed = allowance(r, usual, tolerance)
    hidden = (abs(python - r) > allowed) & (allowed < tolerance * abs(r))
    if not hidden.any():
        return found
    first = tuple(map(int, np.argwhere(hidden)[0]))
    shown = show_pair(python[first], r[first]) + ", a gap that only the large offset makes small"
    return replace(found, unequal=int(hidden.sum()), first=first, shown=shown)


def near_zero(counts: Mapping[str, int]) -> str:
    """A sentence on the values that were excused by their size alone, counted by output."""
    if not (total := sum(counts.values())):
        return ""
    values = "1 unequal value" if total == 1 else f"{total:,} unequal values"
    names = ", ".join(name for name, count in counts.items() if count)
    return f" Excused as rounding noise near zero: {values} of {names}."


def nudged(drawn: Drawn) -> tuple[Drawn, float]:
    """The same data but for their last bits, and the size of the largest number in them."""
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
        # The move depends on the value alone, so that ties stay ties.
        return data * (1 + (values.view(np.int64) % 5 - 2) * np.finfo(float).eps)

    assert drawn.batch
    items = nudge(drawn.batch.items(), "f")
    if len(sizes) == 1:  # Whole numbers may be indices, so they move only if nothing else can.
        items = nudge(items, "iu")
    return replace(drawn, batch=Listed(items)), max(sizes)


@np.errstate(all="ignore")
def noise(values: np.ndarray, moved: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The gap that rounding explains at each value, and whether the output is nothing else.

    `moved` is the output on nudged data. Noise changes by as much as its own size, whereas a tail
    probability keeps its leading digits, however small it is.
    """
    shift, size = np.nan_to_num(abs(moved - values), posinf=0), np.nan_to_num(abs(values))
    relative = np.quantile(np.nan_to_num(shift / np.fmax(size, abs(moved))), 0.9, axis=0)
    is_zero = (relative > 0.01) & (size.max(axis=0) <= _LARGEST_NOISE * scale)
    # An output that crosses zero is as noisy there as elsewhere. One that does not may be a tail.
    crosses = (values < 0).any(axis=0) & (values > 0).any(axis=0)
    usual = np.where(crosses, np.quantile(shift, 0.9, axis=0), relative * size)
    # A large move of a real value is a jump in the method, as at a threshold, and excuses nothing.
    smooth = np.where(relative <= 1e-4, usual, 0)
    return 100 * np.where(is_zero, size.max(axis=0), smooth), is_zero
