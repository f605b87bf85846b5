"""The share of 0 for a value of a text outcome that occurs only in other scenarios or methods.

Without that row, a figure would leave a gap just where a trial never stops for futility.
"""

from itertools import groupby

from twinsim.measures import Tally, proportion
from twinsim.measures.tallies import OWN
from twinsim.names import ANY_TEXT, total_of_share
from twinsim.results.rows import IS_EXACT_GIVEN, MEASURED, TEXT_TOTALS, Row, measure_cells


def text_totals(tally: Tally) -> dict[str, int]:
    """Return how many replicates gave any text for each outcome, as in `{"stop: (any)": 500}`."""
    return {name.removeprefix(OWN): x.n for name, x in tally.items() if name.endswith(ANY_TEXT)}


def with_unseen_values(rows: list[Row]) -> list[Row]:
    """Return a study's rows, with one more for each value that a method never gave somewhere."""
    totals_of_shares = {
        row["measure"]: total
        for row in rows
        if (total := total_of_share(row["measure"], row.get(TEXT_TOTALS, ())))
    }
    if not totals_of_shares:
        return rows
    completed: list[Row] = []
    # The rows of one scenario, method and target follow each other, and share one dict of totals.
    for _, together in groupby(rows, key=lambda row: id(row[TEXT_TOTALS])):
        group = list(together)
        seen, totals = {row["measure"] for row in group}, group[0][TEXT_TOTALS]
        completed += group
        for name, total in totals_of_shares.items():
            if name not in seen and totals.get(total):
                never = proportion(0, totals[total])
                cells = measure_cells(name, never) | {MEASURED: never, IS_EXACT_GIVEN: False}
                completed.append(group[0] | cells)
    return completed
