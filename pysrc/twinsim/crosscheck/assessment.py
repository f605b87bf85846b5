"""Whether one simulated measure is significantly far from its exact value."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twinsim.compare.equality import FLOOR, TOLERANCE, allowed_gaps, without_offset
from twinsim.compare.verdict import FEWEST, Verdict
from twinsim.measures import LEFT_OUT, Measure
from twinsim.measures.origins import made_by_twinsim
from twinsim.results.rows import INFINITE_VARIANCE, TRUTH_SIZE, Row

# If one replicate has more than this share of a measure's Monte Carlo variance, a test that passes
# proves little. Among fewer than `_FEWEST_FOR_SKEW`, one often has that much by chance.
_STRONG_SKEW = 0.25
_FEWEST_FOR_SKEW = 100
_HEAVY_TAIL = 20  # This is enough for the squares of a t with 2.5 degrees of freedom.
_LAST_BITS = 1e-14


class Assessment(NamedTuple):
    """The verdict on one measure. `note` continues a sentence that starts with its name."""

    verdict: Verdict
    note: str
    z: float = 0.0
    detectable: float = 0.0  # the gap that would have been significant


def assess(row: Row, measure: Measure, level: float) -> Assessment:
    """Test `measure` against the exact value in a summary's row. It may be from a longer run."""
    exact = row["exact"]
    if reason := _why_untestable(measure, exact):
        return Assessment("inconclusive", reason)
    if math.isnan(measure.mcse):
        return Assessment("inconclusive", measure.note)

    # The test is Bernstein's: a gap that a few more extreme replicates would close is no evidence.
    gap = abs(measure.value - exact)
    critical = -NormalDist().inv_cdf(level / 2)
    slack = _slack(measure, exact)
    is_equal = _is_equal_up_to_rounding(row, measure)
    z = 0.0 if is_equal else gap / math.sqrt(measure.mcse**2 + gap * slack)
    if measure.proportion:
        differs = not is_equal and _binomial_p(measure, exact) < level
    else:
        differs = z > critical
    if differs:
        return Assessment("differs", _describe(measure, exact), z)
    if not measure.proportion and not is_equal:
        if not measure.step:
            return Assessment("inconclusive", f"it never varied, and {_describe(measure, exact)}")
        if _dominance(measure) > _STRONG_SKEW and measure.n >= _FEWEST_FOR_SKEW:
            return Assessment("inconclusive", "too skewed for this many replicates")
    # This solves z = critical for the gap.
    half = critical**2 * slack / 2
    return Assessment("consistent", "", z, half + math.hypot(half, critical * measure.mcse))


def _why_untestable(measure: Measure, exact: float) -> str:
    if measure.note == INFINITE_VARIANCE or math.isinf(exact):
        return "its variance is infinite, so no test is valid"
    if LEFT_OUT in measure.note:
        return f"{LEFT_OUT} replicates, and theory is about them all"
    if measure.n < FEWEST:
        return f"only {measure.n} replicates gave a value"
    return ""


def _is_equal_up_to_rounding(row: Row, measure: Measure) -> bool:
    exact = row["exact"]
    gap = abs(measure.value - exact)
    # Values that vary are held to their own spread, so that a large offset excuses nothing.
    largest_deviation = measure.step * measure.n
    by_spread = TOLERANCE * float(without_offset(abs(exact), largest_deviation))
    allowed = min(by_spread, float(allowed_gaps(np.array(exact), TOLERANCE)))
    if gap <= max(allowed, FLOOR * measure.mcse):
        return True
    if exact != 0 or measure.proportion:
        return False
    # Zero gives no scale. A bias is rounded as the truth is, and all else as numbers near 1.
    if row["measure"] == "bias" and row[TRUTH_SIZE]:
        return gap <= _LAST_BITS * row[TRUTH_SIZE]
    return gap + largest_deviation <= 10 * _LAST_BITS


def _dominance(measure: Measure) -> float:
    """Return the share of the Monte Carlo variance that is due to the most extreme replicate."""
    return min(measure.step / measure.mcse, 1) ** 2 if measure.mcse else 0


def _slack(measure: Measure, exact: float) -> float:
    """Return the term of Bernstein's bound that stands for one replicate's largest effect."""
    # Where nothing varied, an event too rare to have been seen is taken to be of the same scale.
    step = measure.step or max(1, abs(exact), abs(measure.value)) / measure.n
    # The more one replicate dominates, the further the unseen ones may lie beyond it.
    return (2 / 3 + _HEAVY_TAIL * _dominance(measure)) * step


def _binomial_p(measure: Measure, exact: float) -> float:
    """Return the exact two-sided p value of a proportion."""
    from scipy.special import bdtr, bdtrc

    if not 0 <= exact <= 1:
        return 0.0
    events = round(measure.value * measure.n)
    at_most = bdtr(events, measure.n, exact)
    at_least = bdtrc(events - 1, measure.n, exact) if events else 1.0
    return 2 * min(at_most, at_least)


def _describe(measure: Measure, exact: float) -> str:
    digits = 6 if f"{measure.value:.5g}" != f"{exact:.5g}" else 15
    text = f"is {measure.value:.{digits}g} (SE {measure.mcse:.2g})"
    if origin := made_by_twinsim(measure.note):
        text += f" ({origin})"
    return f"{text}, but theory gives {exact:.{digits}g}"
