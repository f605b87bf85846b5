"""Size and power. A test that rejects a true null too often gets no credit for its power."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import code, escaped, label
from twinsim.report.findings import calibration, prose, ranking
from twinsim.report.findings.evidence import side_of_rate

_NULL_VALUES = ("0", "1", "false", "null", "none", "h0")  # in order of trust
_LIBERAL = 1.5  # Bradley's (1978) limit on size, as a multiple of the nominal level


def size_and_power(view: View) -> list[str]:
    if not view.has_tests:
        return []
    rows = view.of("rejection").dropna(subset="value")
    found = []
    for words, own in prose.by_target(rows):
        if null := _null(view, own):
            found += _given_null(view, own, *null, words, ranking.pairs(rows))
            continue
        bullets = [
            f"{code(name)}: {prose.extent(view, each)}."
            for name, each in own.groupby("variant", sort=False)
        ]
        intro = (
            "The grid does not show where the null hypothesis holds, so size cannot be told "
            "from power, and the tests are not ranked."
        )
        found += prose.finding(f"Rejection rate{words}", bullets, intro * (len(bullets) > 1))
    return found


def _null(view: View, rows: pd.DataFrame) -> tuple[str, str] | None:
    """The grid column and value, such as shift = 0, at which tests reject at about their level.

    A study does not declare it. Only a clear case is taken, and the finding says what was taken.
    """
    alpha, candidates = view.about.alpha, []
    for name in view.factors:
        labels = view.scenarios[name].map(label).to_numpy()[rows["scenario"]]
        rates = rows["value"].groupby(labels).median()
        values = [value for null in _NULL_VALUES for value in rates.index if value.lower() == null]
        if values and rates[values[0]] <= _LIBERAL * alpha and rates.max() >= 4 * alpha:
            candidates.append((name, values[0]))
    return candidates[0] if len(candidates) == 1 else None


def _given_null(
    view: View, rows: pd.DataFrame, factor: str, value: str, words: str, comparisons: int
) -> list[str]:
    alpha = view.about.alpha
    others = [name for name in view.factors if name != factor]
    is_null = (view.scenarios[factor].map(label) == value).to_numpy()[rows["scenario"]]
    rows = rows.assign(setting=view.describe(others).to_numpy()[rows["scenario"]])
    sizes, powers = rows[is_null], rows[~is_null]
    sizes = sizes.assign(side=side_of_rate(sizes, alpha))
    heading = f"Size at level {alpha:g}, taking {escaped(f'{factor} = {value}')} as the null{words}"
    verbs = ("is conservative", "rejects too often")
    found = calibration.departures(view, heading, sizes.assign(target=""), alpha, verbs)

    sound = sizes[(sizes["side"] <= 0) & (sizes["value"] <= _LIBERAL * alpha)]
    key = ["setting", "variant"]
    holds = pd.MultiIndex.from_frame(powers[key]).isin(pd.MultiIndex.from_frame(sound[key]))
    ranked = powers[holds]
    outcomes = ranking.outcomes(ranked.assign(value=-ranked["value"]), comparisons)
    bullets = ranking.sentences(view, outcomes, ranked, "most powerful")
    scenarios = np.unique(powers["scenario"])
    unranked = np.setdiff1d(scenarios, [each for group in outcomes.values() for each in group])
    if len(unranked):
        place = prose.where(view, unranked, scenarios)
        bullets.append(f"Fewer than two tests are seen to hold their size{place}: no ranking.")
    intro = (
        "A test is ranked only where, at the same other grid values, its size is neither clearly "
        f"above {alpha:g} nor estimated above {_LIBERAL * alpha:g}."
    )
    if not holds.all():
        intro += (
            f" That leaves out {prose.names(powers.loc[~holds, 'variant'].unique())} in places."
        )
    return found + prose.finding(f"Power{words}", bullets, intro)
