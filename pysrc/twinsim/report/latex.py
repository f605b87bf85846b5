"""The main tables as LaTeX, to be read into a paper with \\input."""

import re
from functools import lru_cache

from pylatexenc.latexencode import UnicodeToLatexEncoder

from twinsim.figures.view import View
from twinsim.report import tables as source
from twinsim.report.tables import Cell, Column, Table

_CELLS = 30_000
_FLOAT_ROWS = 36  # a longer table has to break across pages
# The characters that fit a line of about 15 cm, in each size of type.
_SIZES = {r"\small": 92, r"\footnotesize": 100, r"\scriptsize": 112}
_ENCODER = UnicodeToLatexEncoder(unknown_char_policy="keep", unknown_char_warning=False)
_LITERAL = {'"': r"\texttt{\char34}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}


def tables(view: View) -> dict[str, str]:
    """The text of each file, by its name."""
    study = view.about.title or view.about.name
    errors = "Monte Carlo standard errors are in parentheses."
    chosen = {}
    if view.lead:
        chosen["performance"] = source.performance(view, _CELLS), f"performance. {errors}"
        if 2 <= len(view.variants) <= 8:
            caption = f"{view.title(view.lead[0])} by method. {errors}"
            chosen["comparison"] = source.comparison(view, _CELLS), caption
    if len(view.results.crosscheck):
        chosen["crosscheck"] = source.checks(view.results), "agreement of Python, R and theory."
    prefix = re.sub(r"[^A-Za-z0-9]+", "-", view.about.name)
    return {
        name: _table(table, f"{study}: {caption} {table.omitted}", f"tab:{prefix}-{name}")
        for name, (table, caption) in chosen.items()
    }


@lru_cache(maxsize=4096)
def text(words: str) -> str:
    """Any text, as LaTeX that prints it."""
    words = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", words).split())
    pieces = re.split(r'(["|`])', words)
    latex = "".join(_LITERAL.get(piece) or _ENCODER.unicode_to_latex(piece) for piece in pieces)
    latex = re.sub(r"([-',])(?=\1)", r"\1{}", latex)  # no dashes or quotation marks from ligatures
    # After \\ or a rule, a leading [ or * would be read as an option.
    return "{}" + latex if latex.startswith(("[", "*")) else latex


def _number(digits: str) -> str:
    if digits in ("", "–"):
        return "--" * bool(digits)
    digits = re.sub(r"e(.+)", r"\\times10^{\1}", digits)
    return "$" + digits.replace("−", "-").replace("∞", r"\infty").replace(",", "{,}") + "$"


def _cell(cell: Cell, column: Column, paired: bool) -> str:
    if column.kind != "number":
        return text(cell.text)
    after = f"({_number(cell.error)})" if cell.error else ""
    after += rf"\textsuperscript{{{cell.mark}}}" if cell.mark else ""
    return f"{_number(cell.text)} & {after}" if paired else _number(cell.text) + after


def _table(table: Table, caption: str, label: str) -> str:
    by_column = [[row[i] for row in table.rows] for i in range(len(table.columns))]
    # A value and its error get a column each, so that both line up.
    paired = [any(cell.error for cell in cells) for cells in by_column]
    spec, heads, width = "", [], 0
    for column, cells, pair in zip(table.columns, by_column, paired, strict=True):
        spec += r"r@{\,}l" if pair else "r" if column.kind == "number" else "l"
        heads.append(
            rf"\multicolumn{{2}}{{c}}{{{text(column.name)}}}" if pair else text(column.name)
        )
        widths = (len(cell.text + cell.error) + 3 * pair for cell in cells)
        width += max(len(column.name), *widths) + 2
    head = [r"\toprule", " & ".join(heads) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row, table.columns, paired)) + r" \\" for row in table.rows]
    notes = "".join(rf" \textsuperscript{{{m}}}{text(note)}." for m, note in table.notes.items())
    heading = rf"\caption{{{text(caption)}}}\label{{{label}}}"
    size = next((size for size, room in _SIZES.items() if width <= room), r"\tiny")
    foot = [rf"\par\smallskip\noindent{{\footnotesize{notes}\par}}"] if notes else []
    if len(body) <= _FLOAT_ROWS:
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}[htbp]",
            r"\centering\small",
            heading + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{spec}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            *foot,
            r"\end{table}",
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,longtable}",
            rf"\begingroup{size}\setlength{{\tabcolsep}}{{4pt}}",
            rf"\begin{{longtable}}{{{spec}}}",
            heading + r" \\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            *body,
            r"\end{longtable}",
            *foot,
            r"\endgroup",
        ]
    return "\n".join(lines) + "\n"
