"""Users' text and formulas, and the report's numbers, as LaTeX that only prints them."""

import re
from functools import lru_cache

from pylatexenc.latexencode import UnicodeToLatexEncoder

from twinsim.config import label_math
from twinsim.figures.words import one_line
from twinsim.report.text_table import NO_VALUE

# What a formula may use, beside the names of symbols.
_MATH_COMMANDS = re.compile(
    r"d?frac|binom|sqrt|(wide)?(hat|tilde)|bar|overline|d?dot|vec|left|right|text|boldsymbol"
    r"|math(rm|bf|it|sf|tt|cal|bb|frak)|operatorname|le|ge|quad|log|ln|exp|min|max|sup|inf|lim"
    r"|det|dim|arg|Pr|sin|cos|tanh?|[ ,;:!|{}%_#]"
)
_ENCODER = UnicodeToLatexEncoder(unknown_char_policy="keep", unknown_char_warning=False)
# As the encoder writes these, they would print as other characters.
_SPECIAL = {'"': r"\texttt{\char34}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}


@lru_cache(maxsize=4096)
def text(words: str) -> str:
    """Return any text, which may hold the formulas of labels, as LaTeX."""
    words = one_line(re.sub(r"[\x00-\x1f\x7f]", " ", words))
    return label_math.converted(words, _literal, _formula)


@lru_cache(maxsize=4096)
def number(digits: str) -> str:
    """Return a number from `report.numbers` as LaTeX."""
    if not digits:
        return ""
    if digits == NO_VALUE:
        return "--"
    digits = re.sub(r"e(.+)", r"\\times10^{\1}", digits)
    return "$" + digits.replace("−", "-").replace("∞", r"\infty").replace(",", "{,}") + "$"


def _literal(words: str) -> str:
    pieces = re.split(r'(["|`])', words)
    latex = "".join(_SPECIAL.get(piece) or _ENCODER.unicode_to_latex(piece) for piece in pieces)
    # TeX would join two of these into a dash or a quotation mark.
    latex = re.sub(r"([-',])(?=\1)", r"\1{}", latex)
    # After \\ or a rule, a leading [ or * would be read as an option.
    return "{}" + latex if latex.startswith(("[", "*")) else latex


def _formula(latex: str) -> str:
    """Return a label's formula. One that is anything but mathematics is printed as text."""
    if not _is_only_math(latex):
        return _literal(f"${latex}$")
    latex = re.sub(r"(?<!\\)([%#&])", r"\\\1", latex)
    latex = re.sub(r"[^\x00-\x7f]", lambda letter: rf"\mbox{{{_literal(letter[0])}}}", latex)
    return f"${latex}$"


def _is_only_math(latex: str) -> bool:
    # TeX reads ^^5c as a backslash, and a dollar would end the formula.
    if "^^" in latex or "$" in latex or not _has_balanced_braces(latex):
        return False
    commands = set(re.findall(r"\\([A-Za-z]+|.|$)", latex))
    return all(_MATH_COMMANDS.fullmatch(name) or _is_symbol(name) for name in commands)


def _has_balanced_braces(latex: str) -> bool:
    depth = 0
    for character in re.sub(r"\\.", "", latex):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if depth < 0:
            return False
    return depth == 0


def _is_symbol(name: str) -> bool:
    """Return whether a command, such as "alpha", is a symbol that matplotlib knows."""
    from matplotlib.mathtext import get_unicode_index  # It is slow to import, and seldom needed.

    try:
        get_unicode_index(f"\\{name}")
    except ValueError:
        return False
    return name != ""
