"""Numbers that describe one call's output. Calls are independent; an output's elements are not."""

import itertools
import zlib
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from twinsim.compare.equality import SMALLEST, without_offset

_MOST = 100  # single elements, rows or columns of one output


class Feature(NamedTuple):
    """Such as ("mean", "x"). Two values within tolerance * max(their size, `scale`) are a tie."""

    what: str
    output: str


Features = dict[Feature, tuple[float, float]]  # value and scale


def describe_call(outputs: Mapping[str, np.ndarray | None]) -> Features:
    found: Features = {}
    columns: dict[str, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for name, values in outputs.items():
            if values is None:
                continue
            # NULL and None stand for an empty vector as well as for one NA.
            if values.size == 1 and (values.item() is None or values.item() != values.item()):
                values = np.zeros(0)
            found[Feature("length", name)] = values.size, 0
            if not values.size:
                continue
            if values.dtype != float:
                found |= {Feature(what, name): (x, 0) for what, x in _shares(values).items()}
                values = _coded(values)
            found |= {Feature(what, name): x for what, x in _of_numbers(values).items()}
            if values.ndim == 1:
                columns[name] = values
            elif values.ndim == 2 and values.shape[1] <= 8:
                columns |= {f"{name}[, {j + 1}]": values[:, j] for j in range(values.shape[1])}
        vectors = [(name, x) for name, x in columns.items() if x.size > 2][:12]
        for (one, x), (two, y) in itertools.combinations(vectors, 2):
            if x.size == y.size:
                found[Feature(f"correlation with `{two}`", one)] = _correlation(x, y), 1
    return found


def _shares(texts: np.ndarray) -> dict[str, float]:
    counts = Counter(text for text in texts.flat if text is not None)
    shares = {f"share of {text!r}": count / texts.size for text, count in counts.items()}
    return shares if len(shares) <= 30 else {}


def _coded(texts: np.ndarray) -> np.ndarray:
    """An arbitrary number for each string, the same in every call."""
    codes = [np.nan if x is None else zlib.crc32(str(x).encode()) for x in texts.flat]
    return np.array(codes, float).reshape(texts.shape)


def _of_numbers(values: np.ndarray) -> dict[str, tuple[float, float]]:
    flat = values.ravel()
    if flat.size == 1:
        return {"value": (flat[0], 0)}
    ordered = np.sort(flat[np.isfinite(flat)])
    counts = {"count of missing values": np.isnan(flat), "count of infinities": np.isinf(flat)}
    unscaled = {what: (float(which.sum()), 0.0) for what, which in counts.items()}
    if not ordered.size:
        return unscaled
    last, width = ordered.size - 1, ordered[-1] - ordered[0]
    size = float(without_offset(abs(ordered).mean(), width))
    found = {
        "mean": ordered.mean(),
        "sd": ordered.std(),
        "median": (ordered[last // 2] + ordered[(last + 1) // 2]) / 2,
        "minimum": ordered[0],
        "maximum": ordered[-1],
        "lower quartile": ordered[last // 4],
        "upper quartile": ordered[last - last // 4],
        "last value": flat[-1],
    }
    found |= dict(zip(_element_names(values.shape), flat[:_MOST].tolist(), strict=True))
    if values.ndim > 1:
        table = values.reshape(len(values), -1)
        for line, lines in ("row", table[:_MOST]), ("column", table.T[:_MOST]):
            for what, numbers in ("mean", lines.mean(axis=1)), ("sd", lines.std(axis=1)):
                found |= {f"{what} of {line} {at}": x for at, x in enumerate(numbers.tolist(), 1)}
    found |= _of_steps(values)
    distinct = 1 + np.count_nonzero(np.diff(ordered) > 1e-11 * size)
    unscaled["count of distinct values"] = float(distinct), 0
    unscaled["lag-1 correlation"] = _correlation(flat[1:], flat[:-1]), 1
    if values.ndim > 1 and len(values) > 1:
        down = values[1:].ravel(), values[:-1].ravel()
        unscaled["lag-1 correlation down columns"] = _correlation(*down), 1
    typical = abs(ordered[last // 2]) + ordered[last - last // 4] - ordered[last // 4]
    typical = float(without_offset(typical, width))
    # Sums lose digits to their largest terms; single values do not.
    return {
        what: (x, size if what.startswith(("mean", "sd", "size")) else SMALLEST * typical)
        for what, x in found.items()
    } | unscaled


@lru_cache(64)
def _element_names(shape: tuple[int, ...]) -> list[str]:
    """Names for the first elements, with R's indices: `element 3`, or `element [1, 2]`."""
    places = itertools.islice(np.ndindex(shape), _MOST)
    indices = ([at + 1 for at in place] for place in places)
    return [f"element {index if len(index) > 1 else index[0]}" for index in indices]


def _of_steps(values: np.ndarray) -> dict[str, float]:
    """A chain with a wrong proposal has the right law at each point, but moves by other steps."""
    if values.ndim > 2 or len(values) < 3 or (values.ndim == 2 and values.shape[1] > 8):
        return {}
    steps = np.diff(values.reshape(len(values), -1), axis=0)
    steps = steps[np.isfinite(steps).all(axis=1) & steps.any(axis=1)]
    if not len(steps):
        return {}
    sizes = abs(steps).mean(axis=0).tolist()
    if values.ndim == 1:
        return {"size of the steps": sizes[0]}
    found = {f"size of the steps in column {at}": x for at, x in enumerate(sizes, 1)}
    for one, two in itertools.combinations(range(min(len(sizes), 4)), 2):
        x, y = steps[:, one], steps[:, two]
        along = abs(x + y).mean() - abs(x - y).mean()
        found[f"size of the joint steps in columns {one + 1} and {two + 1}"] = along
    return found


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if x.size < 3 or any(np.ptp(z) <= 1e-6 * abs(z).max() for z in (x, y)):
        return np.nan
    x, y = x - x.mean(), y - y.mean()
    return float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()))
