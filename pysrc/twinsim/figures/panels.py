"""The panels of `performance`: a `row` of them for each measure, and a `panel` for each setting.

A setting is a combination of the grid values that are not along the axis.
"""

import pandas as pd

from twinsim.figures import captions
from twinsim.figures.builder import FigureBuilder
from twinsim.figures.layout import arranged, ordered
from twinsim.figures.words import escaped

_MOST_DOWN = 6
_MOST_ACROSS = 4
_MOST_ACROSS_IF_NAMED = 6  # for the columns under `facet`
_MOST_WRAPPED = 12  # The panels of a single measure can wrap into three rows.


def in_panels(builder: FigureBuilder, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that fit, with `row` and `panel`, and the grid columns that make panels.

    Targets go across if there is room, and else down.
    """
    view, grid = builder.view, builder.view.grid
    others = grid.factors_besides(grid.axis)
    named = [name for name in view.about.facet if name in others]
    factors = named + [name for name in others if name not in named]
    targets_go_across = (
        1 < len(view.targets) <= _MOST_ACROSS // len(_settings(builder, rows, factors))
    )
    if not targets_go_across:
        rows = builder.some_targets(rows, max(1, _MOST_DOWN // rows["measure"].nunique()))
    rows = rows.assign(row=builder.measure_panels(rows, by_target=not targets_go_across))

    limit = _MOST_ACROSS_IF_NAMED if named else _MOST_ACROSS
    if rows["row"].nunique() == 1:
        limit = _MOST_WRAPPED
    held: list[str] = []
    while named and factors != named and len(_settings(builder, rows, factors)) > limit:
        held.insert(0, factors.pop())
        rows = _at_one_value(builder, rows, held[0])
    settings = _settings(builder, rows, factors)
    plural = f"settings of {captions.columns(view, factors or grid.factors)}"
    kept = builder.balanced(settings.reset_index(drop=True), limit, plural)

    # A figure may be shown without its caption, so the headings name what is held at one value.
    names = grid.describe(factors + held, "\n")
    targets = rows["target"].unique() if targets_go_across else [""]
    headings = {
        (names[scenario], target): builder.text(f"{names[scenario]}\n{target}".strip(), 20)
        for scenario in settings.index[kept]
        for target in targets
    }
    target_of_row = rows["target"] if targets_go_across else [""] * len(rows)
    keys = zip(names[rows["scenario"]], target_of_row, strict=True)
    rows = rows.assign(panel=ordered([headings.get(key) for key in keys], headings.values()))
    rows = rows.dropna(subset="panel")
    return rows.assign(row=rows["row"].cat.remove_unused_categories()), factors


def wrapped_across(builder: FigureBuilder, rows: pd.DataFrame, factors: list[str]) -> int:
    """Return how many panels of a single measure go across. A full grid keeps its shape."""
    panels = rows["panel"].nunique()
    counts = _settings(builder, rows, factors).nunique()
    if len(factors) > 1 and counts.prod() == panels > 3:
        across = int(counts.iloc[-1])
        if 1 < across <= _MOST_ACROSS and panels // across <= _MOST_ACROSS:
            return across
    return arranged(panels, 3 if panels < 10 else 4)[0]


def _settings(builder: FigureBuilder, rows: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Return the ranks of the rows' settings, in order. The index is a scenario of each."""
    scenarios = rows["scenario"].unique()
    if not factors:
        return pd.DataFrame(index=scenarios[:1])
    ranks = builder.view.grid.rank_table(factors).loc[scenarios]
    return ranks.drop_duplicates().sort_values(factors)


def _at_one_value(builder: FigureBuilder, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Hold a grid column at the value with most results, or at the middle one of those."""
    view = builder.view
    ranks = pd.Series(view.grid.ranks(name)[rows["scenario"]], rows.index)
    counts = ranks.value_counts().sort_index()
    fullest = counts.index[counts == counts.max()]
    held = fullest[len(fullest) // 2]
    setting = view.labels.settings({name: view.grid.levels(name)[held]})
    builder.omitted.append(f"all scenarios but those with {escaped(setting)}")
    return rows[ranks == held]
