"""Rows of totals, means and the like, which must not count as replicates.

Such a row is known by its form, and never by the word in it, which may be in any language.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twinsim.tables import cells
from twinsim.tables.table import InputTable

_SAMPLE = 1000  # The first rows tell what kind of column it is.
_FOOT = 12  # Summaries at the foot of a table take at most this many rows.
_FEWEST_ABOVE = 3  # With fewer rows above, a result is too easily their sum: 1, 2, 3.
_DIGITS_BEYOND_CHANCE = 7
# A bound such as >100 or 3+, a dash for a missing value, or a number in full-width digits.
_NO_WORD = r"^([<>≤≥~]=? ?[\d.,e-]+|[\d.,]+\+|[-–—?]|[－０-９．，]+)$"
_MEND = "If the row is a total or another summary, remove it"


def refuse_summary_rows(
    table: InputTable,
    results: Mapping[str, np.ndarray],
    numeric: Collection[str],
    labels: Collection[str],
) -> None:
    """Stop at a row that does not look like a replicate.

    `results` has each method's main result by its column. `numeric` names all the columns that
    were read as numbers, and `labels` those of the scenarios and methods.
    """
    names = table.data.column_names
    others = [position for position, name in enumerate(names) if name not in numeric]
    for position in others:
        _refuse_words_among_numbers(table, position, is_label=names[position] in labels)
    has_result = np.logical_or.reduce([~np.isnan(values) for values in results.values()])
    for position in others:
        if names[position] and names[position] not in labels:
            _refuse_unnumbered_rows(table, position, has_result)
    for name, values in results.items():
        _refuse_sum_or_mean(table, name, values, others)


def _as_text(column: cells.Cells) -> cells.Cells:
    """Return the cells as tidied text. A type that has no text is taken as all missing."""
    try:
        return cells.tidied(column.cast(pa.string()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.nulls(len(column), pa.string())


def _refuse_words_among_numbers(table: InputTable, position: int, is_label: bool) -> None:
    """Stop at a word, such as `Total`, in a column of numbers."""
    column = table.data[position]
    if not (cells.is_text(column) or pa.types.is_dictionary(column.type)):
        return
    is_number = cells.matching(_as_text(column[:_SAMPLE]), cells.ANY_NUMBER)
    # In a short table, the summaries at its foot may outnumber the replicates.
    is_short = len(column) <= 2 * _FOOT
    if not (is_number.mean() > 0.5 or (is_short and is_number[:2].sum() == 2)):
        return
    rows = _rows_with_words(column)
    if is_label:
        # A scenario may be called `all` among sizes. It then has more than one replicate.
        words = column.cast(pa.string()).take(cells.from_numpy(rows)).to_pylist()
        counts = Counter(words)
        rows = rows[[counts[word] == 1 for word in words]]
    elif not table.data.column_names[position]:
        # R's rbind() mixes names with numbers among its row names, so only the ends are suspect.
        is_few = 0 < len(rows) <= _FOOT
        at_an_end = is_few and (rows[0] == len(column) - len(rows) or rows[-1] == len(rows) - 1)
        rows = rows if at_an_end else rows[:0]
    if len(rows):
        problem = f"among numbers. {_MEND}; if not, write a number or NA, or leave the column out"
        table.refuse(position, np.arange(len(column)) == rows[0], problem)


def _rows_with_words(column: pa.ChunkedArray) -> np.ndarray:
    """Find the cells that are neither numbers, nor bounds such as `>100`, nor missing."""
    text = column.cast(pa.string())
    if _casts_to(text, pa.float64()):
        return np.array([], int)
    # Most cells are plain, and only the others are worth a closer look.
    unusual = pc.invert(pc.match_substring_regex(text, r"^-?\d[\d.]*$"))
    closer = cells.tidied(text.filter(unusual))
    is_word = cells.present(closer) & ~cells.matching(closer, f"{cells.ANY_NUMBER}|{_NO_WORD}")
    return np.flatnonzero(cells.to_mask(unusual))[is_word]


def _casts_to(column: pa.ChunkedArray, kind: pa.DataType) -> bool:
    """Tell whether all cells are such numbers, in a fraction of the time of a search."""
    try:
        column.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    return True


def _refuse_unnumbered_rows(table: InputTable, position: int, has_result: np.ndarray) -> None:
    """Stop at a cell that is no whole number, in a column that counts 1, 2, 3 and so on.

    A row without a result may be a replicate that failed, with NA throughout.
    """
    column = table.data[position]
    # Away from the first column, a short run is as likely to be chance.
    run = 3 if position == 0 else 5
    first = _as_text(column[:_SAMPLE]).drop_null().unique()[:run].to_pylist()
    counts = [re.sub(r"[.,]0$", "", text) for text in first]
    if counts not in ([str(start + i) for i in range(run)] for start in (0, 1)):
        return
    if not column.null_count and _casts_to(column, pa.int64()):
        return
    is_gap = ~cells.matching(
        _as_text(column), rf"(?i)^\d+([.,]0+|e\+?\d+)?$|{cells.WITH_THOUSANDS}"
    )
    # With more gaps than that, it is a column in which only the first row of a group is filled.
    if is_gap.mean() < 0.5:
        problem = f"though the other rows are numbered. {_MEND}; if not, number it"
        table.refuse(position, is_gap & has_result, problem)


def _refuse_sum_or_mean(
    table: InputTable, name: str, values: np.ndarray, others: list[int]
) -> None:
    """Stop at a row near the foot whose result is the sum or the mean of all above it.

    A rounded result can be so by chance. So either it must agree in many digits, or another
    column must set it and all later rows apart.
    """
    first = max(len(values) - _FOOT, _FEWEST_ABOVE)
    finite = np.isfinite(values)
    total, count = values[:first][finite[:first]].sum(), int(finite[:first].sum())
    for row in range(first, len(values)):
        if not finite[row]:
            continue
        digits, last_place = _precision(table.data[name][row].as_py())
        tolerance = max(last_place / 2, 1e-12 * abs(values[row]))
        for what, expected in (("sum", total), ("mean", total / max(count, 1))):
            if count < _FEWEST_ABOVE or abs(values[row] - expected) > tolerance:
                continue
            beyond_chance = digits >= _DIGITS_BEYOND_CHANCE and _is_novel(values, row, tolerance)
            if beyond_chance or any(_starts_foot(table.data[at], row) for at in others):
                problem = f"the {what} of the rows above. {_MEND}; if not, move it to the top"
                table.refuse(name, np.arange(len(values)) == row, problem)
        total, count = total + values[row], count + 1


def _precision(cell: object) -> tuple[int, float]:
    """Return how many digits a number is written with, and the unit of its last decimal place."""
    try:
        _, digits, exponent = Decimal(str(cell).strip().replace(",", ".")).as_tuple()
    except InvalidOperation:
        return 0, 0.0
    # A whole number is taken as exact: else any 0 or 1 would be the rounded mean of 0s and 1s.
    return len(digits), 10.0 ** int(exponent) if int(exponent) < 0 else 0.0


def _is_novel(values: np.ndarray, row: int, tolerance: float) -> bool:
    """Tell whether no result above comes near this one, as they do where results are discrete."""
    return not (abs(values[:row] - values[row]) <= 10 * tolerance).any()


def _starts_foot(column: pa.ChunkedArray, row: int) -> bool:
    """Tell whether the cells from this row on are unlike those above, and unlike each other.

    Several of them may be empty.
    """
    kinds = [_kind(text) for text in _as_text(column).to_pylist()]
    above, foot = set(kinds[:row]), kinds[row:]
    labels = [kind for kind in foot if kind is not None]
    has_usual_kind = len(above) < row
    return has_usual_kind and above.isdisjoint(foot) and len(set(labels)) == len(labels)


def _kind(text: str | None) -> str | None:
    """All numbers are of one kind, and so are `run1` and `run2`."""
    if text is None:
        return None
    return "0" if re.match(cells.ANY_NUMBER, text) else re.sub(r"\d+", "0", text)
