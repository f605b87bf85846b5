"""Each measure as a function of feature means, and its standard error by the delta method."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twinsim.measures import origins
from twinsim.measures.moments import Moments
from twinsim.measures.tallies import DECISIONS, OWN, Columns, Tally, covers, interval

MEASURES = (
    "mean",
    "bias",
    "relative_bias",
    "variance",
    "empirical_se",
    "mse",
    "rmse",
    "model_se",
    "model_se_error",
    "coverage",
    "bias_eliminated_coverage",
    "width",
    "rejection",
    "mse_difference",
    "precision_gain",
    "undefined",
)
PAIRED = ("mse_difference", "precision_gain")  # these compare a method with the reference
# Notes that the report reads back from a summary.
NULL_HOLDS = "the null holds, so this is the size"
LEFT_OUT = "`complete_only` left out"
_OF_SPREAD = ("variance", "empirical_se", "model_se_error", "precision_gain")
_DOMINANT_SHARE = 0.5
_FEWEST_FOR_DOMINANCE = 30  # among fewer, the largest replicate often has that share by chance


class Measure(NamedTuple):
    value: float
    mcse: float  # NaN when there is none; `note` says why
    n: int  # replicates behind the value
    step: float = 0.0  # how far the most extreme replicate has moved the value
    note: str = ""
    proportion: bool = False

    def scaled(self, factor: float, value: float | None = None) -> "Measure":
        """The measure times `factor`; with `value`, a function of it that has this slope."""
        return self._replace(
            value=self.value * factor if value is None else value,
            mcse=self.mcse * abs(factor),
            step=self.step * abs(factor),
            proportion=False,
        )


def defined(tally: Tally) -> int:
    """How many replicates gave a result: an estimate, else a test, an interval or a number."""
    for name in ("estimate", "squared_error", *DECISIONS.values(), "rejection", "width"):
        if name in tally:
            return tally[name].n
    return max((group.n for name, group in tally.items() if name != "truth"), default=0)


@np.errstate(all="ignore")
def measures(
    tally: Tally, alpha: float, kept: Columns | None = None, null: float = 0, results: int = 0
) -> dict[str, Measure]:
    """Every measure that the tally allows. `kept` gives `bias_eliminated_coverage`.

    `results` is how many replicates gave a result, if the tally has only some of them.
    """
    found = dict(_all_measures(tally, null))
    # Whether a method's own confidence set holds any value but the truth is unknown.
    has_intervals = "mean" in found and "stated_coverage" not in tally
    if kept and has_intervals and (bounds := interval(kept, alpha)):
        centre = np.array(found["mean"].value)
        if "error" in tally:
            centre = kept.get("truth", np.array(np.nan)) + found["bias"].value
        covered = covers(bounds, centre)
        found["bias_eliminated_coverage"] = noted(_rate(Moments.of([covered])), _wald_note(tally))
    if "error" in tally and tally["truth"].low[0] < tally["truth"].high[0]:
        for name in found.keys() & _OF_SPREAD:
            found[name] = noted(found[name], "the truth varies: spread is of estimate - truth")
    found = {name: noted_if_fewer(each, results or defined(tally)) for name, each in found.items()}
    return {name: found[name] for name in MEASURES if name in found} | found


def noted(measure: Measure, note: str) -> Measure:
    return measure._replace(note="; ".join(filter(None, (measure.note, note))))


def noted_if_fewer(measure: Measure, results: int) -> Measure:
    if 0 < measure.n < results:
        return noted(measure, f"from {measure.n:,} of {results:,} defined replicates")
    return measure


def _all_measures(tally: Tally, null: float) -> Iterator[tuple[str, Measure]]:
    if estimates := tally.get("estimate"):
        mean, variance = _mean(estimates), _variance(tally.get("error", estimates))
        yield from (("mean", mean), ("variance", variance), ("empirical_se", _root(variance)))
        if "truth" in tally:
            yield from _biases(tally, mean)
    if "squared_error" in tally:
        mse = _mean(tally["squared_error"])
        yield from (("mse", mse), ("rmse", _root(mse)))
    if "se" in tally:
        yield "model_se", _root(_mean(tally["se"], 1))
        yield "model_se_error", _model_se_error(tally["se"])
    yield from _of_intervals(tally)
    if rejection := _rejection(tally, null):
        yield "rejection", rejection
    if "loss_pair" in tally:
        yield "mse_difference", _mean(tally["loss_pair"], may_be_a_proportion=False)
    if "pair" in tally:
        yield "precision_gain", _precision_gain(tally["pair"])
    for name in tally:
        if name.startswith(OWN):
            yield name.removeprefix(OWN), _mean(tally[name])


def _of_intervals(tally: Tally) -> Iterator[tuple[str, Measure]]:
    if "stated_coverage" in tally:
        yield "coverage", noted(_rate(tally["stated_coverage"]), origins.OWN_COVERED)
        if "stated_width" in tally:
            yield "width", _mean(tally["stated_width"])
        return
    if "coverage" in tally:
        yield "coverage", noted(_rate(tally["coverage"]), _wald_note(tally))
    if "width" in tally:
        yield "width", noted(_mean(tally["width"]), _wald_note(tally))


def _wald_note(tally: Tally) -> str:
    """Return the note that some intervals were made from `se`, or "" if none was."""
    given = tally["stated_width"].n if "stated_width" in tally else 0
    if "width" not in tally or tally["width"].n <= given:
        return ""
    return origins.wald_interval(is_partly_given=given > 0)


def _rejection(tally: Tally, null: float) -> Measure | None:
    """Return the rejection rate from the best source that any replicate has."""
    notes = {
        "stated_rejection": origins.OWN_REJECT,
        "rejection": "",
        "wald_rejection": origins.wald_test(null),
        "interval_rejection": origins.interval_test(null),
    }
    for score, note in notes.items():
        if score in tally:
            return noted(_rate(tally[score]), note)
    return None


def _biases(tally: Tally, mean: Measure) -> Iterator[tuple[str, Measure]]:
    if "error" in tally:  # the truth varies between replicates
        yield "bias", _mean(tally["error"])
        relative = _mean(tally["relative_error"])
        usable = tally["truth"].low[0] > 0 or tally["truth"].high[0] < 0
        why = "the true value reaches or crosses zero"
    else:
        truth = tally["truth"].mean[0] if tally["truth"].n else np.nan
        yield "bias", mean.scaled(1, float(mean.value - truth))
        relative = mean.scaled(
            float(np.divide(1, truth)), float(np.divide(mean.value - truth, truth))
        )
        usable, why = truth != 0, "the true value is zero"
    if mean.n and not usable:
        relative = Measure(math.nan, math.nan, mean.n, note=why)
    yield "relative_bias", relative


def _delta(group: Moments, value: float, gradient: dict[int, float], fewest: int = 1) -> Measure:
    """`value`, with the error of its linear approximation in the feature means."""
    n = group.n
    if n < fewest:
        return Measure(math.nan, math.nan, n, note="too few replicates gave a value")
    if not (math.isfinite(value) and np.isfinite(group.comoment).all()):
        return Measure(float(value), math.nan, n, note="some values are infinite or too large")
    if n == fewest:
        return Measure(float(value), math.nan, n, note="too few replicates for a standard error")
    spread = sum(
        a * b * group.comoment[i, j] for i, a in gradient.items() for j, b in gradient.items()
    )
    reach = max(abs(slope) * group.reach(i) for i, slope in gradient.items())
    note = "" if spread > 0 else "no variation between replicates"
    if len(gradient) == 1 and n >= _FEWEST_FOR_DOMINANCE and spread > 0:
        share = reach * reach / spread
        if _DOMINANT_SHARE < share < 1 + 1e-9:
            note = f"one replicate dominates: it makes up {share:.0%} of the Monte Carlo variance"
    return Measure(float(value), math.sqrt(max(spread, 0) / (n * (n - 1))), n, reach / n, note)


def _mean(group: Moments, feature: int = 0, may_be_a_proportion: bool = True) -> Measure:
    low, high = group.low[feature], group.high[feature]
    if may_be_a_proportion and group.n > 1 and low == high and low in (0, 1):
        return proportion(low * group.n, group.n)._replace(proportion=False)
    finite = math.isfinite(low) and math.isfinite(high)
    return _delta(group, group.mean[feature] if finite else low + high, {feature: 1.0})


def proportion(events: float, n: int) -> Measure:
    if n == 0:
        return Measure(math.nan, math.nan, 0, note="too few replicates gave a value")
    share = float(events / n)
    if 0 < events < n:
        return Measure(share, math.sqrt(share * (1 - share) / n), n, 1 / n, proportion=True)
    # The error with which the usual interval reaches the exact 95% bound for no events in n.
    mcse = (1 - 0.025 ** (1 / n)) / 1.96
    note = f"{share:.0f} in every replicate: the error allows for an event not yet seen"
    return Measure(share, mcse, n, 1 / n, note, proportion=True)


def _rate(group: Moments) -> Measure:
    """The mean of an indicator, or, for a vector target, of a share of its components."""
    share = group.mean[0]
    if group.n and not math.isclose(group.comoment[0, 0], group.n * share * (1 - share)):
        return _mean(group)
    return proportion(round(share * group.n), group.n)


def _bessel(group: Moments) -> float:
    return group.n / max(group.n - 1, 1)


def _variance(group: Moments) -> Measure:
    variance = _delta(group, group.mean[1] * _bessel(group), {1: _bessel(group)}, fewest=2)
    if math.isnan(variance.mcse) or not variance.value:
        return variance
    # The exact variance of s² has this second-order term, which is all there is for a fair coin.
    second_order = variance.value * math.sqrt(2 / (group.n * (group.n - 1)))
    note = variance.note if variance.mcse else ""
    return variance._replace(mcse=math.hypot(variance.mcse, second_order), note=note)


def _root(measure: Measure) -> Measure:
    root = math.sqrt(measure.value)
    if root == 0:
        return measure._replace(mcse=math.sqrt(1.96 * measure.mcse) / 1.96)
    return measure.scaled(0.5 / root, root)


def _model_se_error(group: Moments) -> Measure:
    _, model, spread = group.mean
    if group.n > 1 and (spread == 0 or model == 0):
        return Measure(math.nan, math.nan, group.n, note="the estimates do not vary, or se is 0")
    ratio = np.sqrt(model / (spread * _bessel(group)))
    return _delta(group, ratio - 1, {1: ratio / (2 * model), 2: -ratio / (2 * spread)}, fewest=2)


def _precision_gain(group: Moments) -> Measure:
    own, reference = group.mean[2:]
    if group.n > 1 and own == 0:
        return Measure(math.nan, math.nan, group.n, note="the estimates do not vary")
    ratio = reference / own
    return _delta(group, ratio - 1, {2: -ratio / own, 3: 1 / own}, fewest=2)
