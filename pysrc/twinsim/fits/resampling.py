"""The bootstrap within each replicate."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from twinsim.fits.columns import as_block, lookup
from twinsim.fits.problems import FitFailure, FitMessage, FitRefusal, FitWarning, Problems
from twinsim.heap import keep_heap

_CELLS = 1 << 17  # the most values of one column that the statistic gets in a call


def bootstrap(rng: Any, data: Any, statistic: Callable[..., Any], B: int) -> Any:
    """Compute a statistic on `B` resamples of each replicate's rows, in bounded memory.

    This is the ordinary bootstrap of R's `boot`. All rows are resampled, even incomplete ones.

    Args:
        rng: The method's random generator. It gives one seed for each replicate.
        data: A data frame, an array, or a dict of arrays that have a row for each replicate.
        statistic: A vectorized function. It gets some resamples of one replicate as a block of
            data, and returns an array with a value for each, or a dict of such arrays. If it has
            an argument named `original`, that gets the replicate's own data.
        B: The number of resamples.

    Returns:
        An array of replicates by resamples, or a dict of them if the statistic returns a dict. One
        data set gives a value for each resample. A resample on which a fit fails is NaN, and its
        replicate gets a warning.

    Examples:
        >>> import numpy as np
        >>> from twinsim import fits
        >>> rng = np.random.default_rng(1)
        >>> data = {"x": np.arange(50), "y": rng.normal(size=(3, 50))}
        >>> slopes = fits.bootstrap(rng, data, lambda d: fits.lm("y ~ x", d).coef["x"], 200)
        >>> slopes.shape
        (3, 200)
        >>> lower, upper = np.quantile(slopes, [0.025, 0.975], axis=1)
    """
    if not isinstance(B, Integral) or B < 1:
        raise FitRefusal(f"`B` must be a whole number of 1 or more, not {B!r}.")
    block = _Block(data)
    # With a stream of its own, a replicate has the same resamples whatever else is computed.
    seeds = rng.integers(2**63, size=block.count)
    results, problems = _Results(block.count, B), Problems.of_block(block.count)
    wants_original, step = _takes_original(statistic), max(_CELLS // block.length, 1)
    keep_heap()
    others: dict[tuple[type, str], Warning] = {}
    for row, seed in enumerate(seeds.tolist()):
        stream = np.random.default_rng(seed)
        more = {"original": block.picked(row, slice(None))} if wants_original else {}
        for start in range(0, B, step):
            picks = stream.integers(block.length, size=(min(step, B - start), block.length))
            with warnings.catch_warnings(record=True, action="always") as caught:
                returned = statistic(block.picked(row, picks), **more)
            said: list[Any] = [each.message for each in caught]
            failed = _note_fits(said, len(picks), problems.among(np.array([row])))
            results.store(returned, row, start, failed)
            others |= {(type(w), str(w)): w for w in said if not isinstance(w, FitWarning)}
    problems.announce(block.single, depth=1)
    for warning in others.values():
        warnings.warn(warning, stacklevel=2)
    return results.nested(block.single)


def _takes_original(statistic: Callable[..., Any]) -> bool:
    try:
        return "original" in inspect.signature(statistic).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _note_fits(said: list[Warning], count: int, problems: Problems) -> np.ndarray:
    """File the fits' problems under their replicate, and mark the resamples that failed."""
    failed = np.zeros(count, bool)
    for warning in said:
        if isinstance(warning, FitWarning):
            kind = FitMessage if isinstance(warning, FitMessage) else FitWarning
            is_failure = isinstance(warning, FitFailure)
            start = "a fit failed in some resamples" if is_failure else "in some resamples"
            problems.warn(True, f"bootstrap: {start}: {warning.text}", kind)
            if is_failure and warning.count == count:
                failed[warning.rows] = True
    return failed


class _Block:
    """The user's data, as arrays with a row for each replicate or one row for all."""

    def __init__(self, data: Any) -> None:
        self._is_table = hasattr(data, "keys") and getattr(data, "ndim", 2) > 1
        given = {name: lookup(data, name) for name in data} if self._is_table else {"data": data}
        self._columns = {name: as_block(each, name) for name, each in given.items()}
        counts = {len(each) for each in self._columns.values()} - {1}
        lengths = {each.shape[1] for each in self._columns.values()}
        if len(counts) > 1 or len(lengths) != 1 or lengths == {0}:
            found = ", ".join(f"`{name}` {np.shape(each)}" for name, each in given.items())
            raise FitRefusal(
                f"To be resampled, the columns must have one shape and a row, but have: {found}."
            )
        self.count, self.length = max(counts, default=1), lengths.pop()
        self.single = all(np.ndim(each) == 1 for each in given.values())

    def picked(self, row: int, picks: np.ndarray | slice) -> Any:
        """Return these observations of one replicate, in the form that the data came in."""
        found = {
            name: values[row if len(values) > 1 else 0][picks]
            for name, values in self._columns.items()
        }
        return found if self._is_table else found["data"]


class _Results:
    """What the statistic has returned, by the keys that lead to each array in its dicts."""

    def __init__(self, count: int, resamples: int) -> None:
        self._shape = (count, resamples)
        self._arrays: dict[tuple[Any, ...], np.ndarray] = {}

    def store(
        self, returned: Any, row: int, start: int, failed: np.ndarray, keys: tuple[Any, ...] = ()
    ) -> None:
        if isinstance(returned, Mapping):
            for key, each in returned.items():
                self.store(each, row, start, failed, (*keys, key))
            return
        values = np.ma.filled(np.asanyarray(returned, float), np.nan)
        if values.shape[:1] != failed.shape:
            raise FitRefusal(
                f"The statistic got {len(failed)} resamples, but returned the shape "
                f"{values.shape}. It needs a value for each, as `mean(axis=1)` gives."
            )
        if keys not in self._arrays:
            self._arrays[keys] = np.full(self._shape + values.shape[1:], np.nan)
        target = self._arrays[keys][row, start : start + len(failed)]
        target[:] = values
        target[failed] = np.nan  # A result such as `p_value < 0.05` would hide the failure.

    def nested(self, single: bool) -> Any:
        """Return the arrays in the dicts that the statistic put them in."""
        found: dict[Any, Any] = {}
        for keys, values in self._arrays.items():
            values = values[0] if single else values
            if not keys:
                return values
            table = found
            for key in keys[:-1]:
                table = table.setdefault(key, {})
            table[keys[-1]] = values
        return found
