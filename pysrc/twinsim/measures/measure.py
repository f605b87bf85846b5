"""A measure's value with its Monte Carlo error, and the notes that qualify it."""

import math
from typing import NamedTuple

import numpy as np

# The report looks for these notes in a summary.
NULL_HOLDS = "the null holds, so this is the size"
LEFT_OUT = "`complete_only` left out"
MIXES_NULLS = "it mixes true and false nulls, so it is neither a size nor a power"
OVER_COMPONENTS = "the mean over the vector's components"
PAIRED_WITH = "the paired difference from"  # The reference method follows.

TOO_FEW_FOR_VALUE = "too few replicates gave a value"
TOO_FEW_FOR_ERROR = "too few replicates for a standard error"
TOO_LARGE = "some values are infinite or too large"


class Measure(NamedTuple):
    """One measure of one method, such as its bias.

    Attributes:
        value: The estimate of the measure.
        mcse: Its Monte Carlo standard error. If there is none, this is NaN and `note` says why.
        n: How many replicates it rests on.
        step: How far the most extreme replicate has moved the value.
        note: Any cautions, separated by semicolons.
        proportion: Whether the value is a count of events over `n`, which can be tested exactly.
        resampled: With a bootstrap error, the value in each resample, until a summary is made.
    """

    value: float
    mcse: float
    n: int
    step: float = 0.0
    note: str = ""
    proportion: bool = False
    resampled: np.ndarray | None = None

    def scaled(self, factor: float) -> "Measure":
        """Return the measure times a constant."""
        return self.transformed(self.value * factor, slope=factor)

    def transformed(self, value: float, slope: float) -> "Measure":
        """Return a smooth function of the measure, given that function's value and slope here."""
        return self._replace(
            value=value,
            mcse=self.mcse * abs(slope),
            step=self.step * abs(slope),
            proportion=False,
            resampled=None if self.resampled is None else self.resampled * slope,
        )


def proportion(events: float, n: int) -> Measure:
    """Return the share of `n` replicates in which an event happened, with its binomial error."""
    if n == 0:
        return Measure(math.nan, math.nan, 0, note=TOO_FEW_FOR_VALUE)
    share = float(events / n)
    if 0 < events < n:
        return Measure(share, math.sqrt(share * (1 - share) / n), n, 1 / n, proportion=True)
    # The binomial error would be 0. With this one, the usual interval reaches the exact 95% bound
    # for no events in n.
    mcse = (1 - 0.025 ** (1 / n)) / 1.96
    note = f"{share:.0f} in every replicate: the error allows for an event not yet seen"
    return Measure(share, mcse, n, 1 / n, note, proportion=True)


def join_notes(*notes: str) -> str:
    """Make one note of those that are not empty."""
    return "; ".join(filter(None, notes))


def noted(measure: Measure, note: str) -> Measure:
    """Return the measure with one more note."""
    return measure._replace(note=join_notes(measure.note, note))


def noted_if_fewer(measure: Measure, results: int) -> Measure:
    """Add a note if the measure rests on only some of the `results` replicates with a result."""
    if 0 < measure.n < results:
        return noted(measure, f"from {measure.n:,} of {results:,} defined replicates")
    return measure
