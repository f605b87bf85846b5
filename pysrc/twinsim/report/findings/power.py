"""Size and power. A test that rejects a true null too often gets no credit for its power."""

import numpy as np
import pandas as pd

from twinsim.figures.view import View
from twinsim.figures.words import code, escaped
from twinsim.measures import NULL_HOLDS
from twinsim.report.findings import calibration, prose, ranking
from twinsim.report.findings.evidence import side_of_rate

_LIBERAL = 1.5  # Bradley's (1978) limit on size, as a multiple of the nominal level


def size_and_power(view: View) -> list[str]:
    if not view.has_tests:
        return []
    rows = view.of("rejection").dropna(subset="value")
    found = []
    for words, own in prose.by_target(rows):
        words += f" (intervals test {view.tested_value})" * bool(view.tested_value)
        is_null = own["note"].str.contains(NULL_HOLDS)
        if is_null.any():
            found += _given_null(view, own.assign(null=is_null), words, ranking.pairs(rows))
            continue
        bullets = [
            f"{code(name)}: {prose.extent(view, each)}."
            for name, each in own.groupby("variant", sort=False)
        ]
        intro = (
            "No scenario is known to be the null, so size cannot be told from power, and the "
            "tests are not ranked. Name it with `null_when` or `null_value` in the config. "
        )
        intro += prose.incomplete(view, own)
        found += prose.finding(f"Rejection rate{words}", bullets, intro)
    return found


def _settings(view: View, rows: pd.DataFrame) -> np.ndarray:
    """For each row, its values of the grid columns that have no say in whether the null holds."""

    def values_of(names: list[str]) -> np.ndarray:
        return view.describe(names).to_numpy()[rows["scenario"]]

    def decides(factor: str) -> bool:
        rest = values_of([name for name in view.factors if name != factor])
        return rows["null"].groupby(rest).nunique().max() > 1

    named = {name for rule in view.about.null_when for name in rule}
    return values_of([name for name in view.factors if name not in named and not decides(name)])


def _given_null(view: View, rows: pd.DataFrame, words: str, comparisons: int) -> list[str]:
    alpha = view.about.alpha
    rows = rows.assign(setting=_settings(view, rows))
    sizes, powers = rows[rows["null"]], rows[~rows["null"]]
    sizes = sizes.assign(side=side_of_rate(sizes, alpha))
    heading = f"Size at level {alpha:g}, taking {escaped(view.null)} as the null{words}"
    verbs = ("is conservative", "rejects too often")
    found = calibration.departures(view, heading, sizes.assign(target=""), alpha, verbs)

    # Where a setting has several null scenarios, a test must hold its size in them all.
    is_sound = (sizes["side"] <= 0) & (sizes["value"] <= _LIBERAL * alpha)
    sound = sizes[is_sound.groupby([sizes["setting"], sizes["variant"]]).transform("all")]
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
    return found + prose.finding(
        f"Power{words}", bullets, f"{intro} {prose.incomplete(view, powers)}"
    )
