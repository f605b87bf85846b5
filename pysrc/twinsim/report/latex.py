"""The main tables as LaTeX, to be read into a paper with \\input."""

import re
from functools import lru_cache
from itertools import accumulate

from pylatexenc.latexencode import UnicodeToLatexEncoder

from twinsim.config import label_math
from twinsim.figures.view import View
from twinsim.report import evidence, fitting, solutions
from twinsim.report import tables as source
from twinsim.report.tables import Cell, Column, Table

_CELLS = 30_000
_SUBJECTS = {
    "solved": "values at which the goal is reached",
    "performance": "performance",
    "measures": "every measure",
    "crosscheck": "agreement of Python, R and theory",
    "evidence": "the evidence of the cross-check",
    "messages": "failures, warnings and messages",
}
# What a formula may use beside the names of symbols.
_COMMANDS = re.compile(
    r"d?frac|binom|sqrt|(wide)?(hat|tilde)|bar|overline|d?dot|vec|left|right|text|boldsymbol"
    r"|math(rm|bf|it|sf|tt|cal|bb|frak)|operatorname|le|ge|quad|log|ln|exp|min|max|sup|inf|lim"
    r"|det|dim|arg|Pr|sin|cos|tanh?|[ ,;:!|{}%_#]"
)
_ENCODER = UnicodeToLatexEncoder(unknown_char_policy="keep", unknown_char_warning=False)
_LITERAL = {'"': r"\texttt{\char34}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}


def tables(view: View) -> dict[str, str]:
    """The text of each file, by its name."""
    chosen = {}
    if view.lead:
        chosen["performance"] = source.performance(view, _CELLS)
        if 2 <= len(view.variants) <= 8:
            chosen["comparison"] = source.comparison(view, _CELLS)
    if view.about.solve:
        chosen["solved"] = solutions.table(view)
    if (checks := evidence.checks(view)).rows:
        chosen["crosscheck"] = checks
    return {name: file(view, name, table) for name, table in chosen.items()}


def file(view: View, name: str, table: Table) -> str:
    """One table of a study. If it is too wide to be read, in parts that repeat its keys."""
    subject = _SUBJECTS.get(name) or f"{view.title(view.lead[0])} by method"
    caption = f"{view.study_title}: {subject}."
    if any(cell.error for row in table.rows for cell in row):
        caption += " Monte Carlo standard errors are in parentheses."
    label = f"tab:{re.sub(r'[^A-Za-z0-9]+', '-', view.about.name)}-{name}"
    fitted = fitting.fitted(table)
    parts = fitting.parts(fitted)
    latex = "% Formulas may need \\usepackage{amsmath,amssymb}\n" * view.labels.has_formulas
    for i, part in enumerate(parts, 1):
        words = f"{caption} {table.omitted}" + f" Part {i} of {len(parts)}." * (len(parts) > 1)
        latex += _table(part, words, label + f"-{i}" * (i > 1), fitting.floats(fitted))
    return latex


@lru_cache(maxsize=4096)
def text(words: str) -> str:
    """Any text, as LaTeX that prints it."""
    words = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", words).split())
    return label_math.converted(words, _literal, _formula)


def _formula(latex: str) -> str:
    """A label's formula. One with any command that is not mathematics is printed as text."""
    from matplotlib._mathtext_data import tex2uni

    commands = set(re.findall(r"\\([A-Za-z]+|.|$)", latex))
    depths = list(accumulate({"{": 1, "}": -1}.get(c, 0) for c in re.sub(r"\\.", "", latex) + " "))
    is_math = all(name in tex2uni or _COMMANDS.fullmatch(name) for name in commands)
    is_math &= min(depths) == depths[-1] == 0
    if not is_math or "^^" in latex or "$" in latex:
        return _literal(f"${latex}$")
    latex = re.sub(r"(?<!\\)([%#&])", r"\\\1", latex)
    return "$" + re.sub(r"[^\x00-\x7f]", lambda c: rf"\mbox{{{_literal(c[0])}}}", latex) + "$"


def _literal(words: str) -> str:
    pieces = re.split(r'(["|`])', words)
    latex = "".join(_LITERAL.get(piece) or _ENCODER.unicode_to_latex(piece) for piece in pieces)
    latex = re.sub(r"([-',])(?=\1)", r"\1{}", latex)  # no dashes or quotation marks from ligatures
    # After \\ or a rule, a leading [ or * would be read as an option.
    return "{}" + latex if latex.startswith(("[", "*")) else latex


@lru_cache(maxsize=4096)
def _number(digits: str) -> str:
    if digits in ("", "–"):
        return "--" * bool(digits)
    digits = re.sub(r"e(.+)", r"\\times10^{\1}", digits)
    return "$" + digits.replace("−", "-").replace("∞", r"\infty").replace(",", "{,}") + "$"


def _stacked(words: str, align: str, anchor: str) -> str:
    """Text of several lines in one cell, level with its row at the top ("t") or bottom ("b")."""
    lines = r" \\ ".join(map(text, words.split("\n")))
    if "\n" not in words:
        return lines
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{lines}\end{{tabular}}"


def _cell(cell: Cell, column: Column, paired: bool) -> str:
    if column.kind != "number":
        return _stacked(cell.text, "l", "t")
    after = f"({_number(cell.error)})" if cell.error else ""
    after += rf"\textsuperscript{{{text(cell.mark)}}}" if cell.mark else ""
    return f"{_number(cell.text)} & {after}" if paired else _number(cell.text) + after


def _table(table: Table, caption: str, label: str, floats: bool) -> str:
    # A value and its error get a column each, so that both line up.
    paired = [any(row[i].error for row in table.rows) for i in range(len(table.columns))]
    spec, heads = "", []
    for column, pair in zip(table.columns, paired, strict=True):
        align = "c" if pair else "r" if column.kind == "number" else "l"
        spec += r"r@{\,}l" if pair else align
        name = _stacked(column.name, align, "b")
        heads.append(rf"\multicolumn{{2}}{{c}}{{{name}}}" if pair else name)
    head = [r"\toprule", " & ".join(heads) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row, table.columns, paired)) + r" \\" for row in table.rows]
    notes = "".join(
        rf" \textsuperscript{{{text(m)}}}{text(note)}." for m, note in table.notes.items()
    )
    heading = rf"\caption{{{text(caption)}}}\label{{{label}}}"
    foot = [rf"\par\smallskip\noindent{{\footnotesize{notes}\par}}"] if notes else []
    if floats:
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
            rf"\begingroup{fitting.type_size(table)}\setlength{{\tabcolsep}}{{4pt}}",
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
