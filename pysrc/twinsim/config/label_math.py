"""The LaTeX formulas that a label may hold.

A label's `$formula$` is put between two private characters, so that it can be joined to text in
which a dollar is a dollar. Figures, the page and LaTeX each take the result apart with `pieces`.
"""

import re
from collections.abc import Callable

_OPEN = "\ue000"
_CLOSE = "\ue001"
# Dollars pair up as in Markdown, so that "$5 or $6" is no formula.
_BETWEEN_DOLLARS = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^$\\])+)(?<!\s)\$(?!\d)")
MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]+){_CLOSE}")


def marked(label: str) -> str:
    """Return a label from the config on one line, with its formulas between the marks."""
    one_line = " ".join(label.split())
    with_marks = _BETWEEN_DOLLARS.sub(lambda found: _between_marks(found[1]), one_line)
    return converted(with_marks, lambda text: text.replace(r"\$", "$"), _between_marks)


def _between_marks(formula: str) -> str:
    return f"{_OPEN}{formula}{_CLOSE}"


def pieces(text: str) -> list[str]:
    """Split a marked text into text and formulas in turn, starting with text."""
    return MARKED.split(text)


def converted(text: str, of_text: Callable[[str], str], of_formula: Callable[[str], str]) -> str:
    """Convert the text and the formulas of a marked text, each with its own function."""
    if _OPEN not in text:
        return of_text(text)
    parts = pieces(text)
    parts[0::2] = map(of_text, parts[0::2])
    parts[1::2] = map(of_formula, parts[1::2])
    return "".join(parts)


def length(text: str) -> int:
    """Estimate how many characters wide a marked text is when it is typeset."""
    return len(converted(text, str, _visible_characters))


def _visible_characters(formula: str) -> str:
    without_commands = re.sub(r"\\[A-Za-z]+", "x", formula)
    return re.sub(r"[{}_^\s]", "", without_commands)


def mathtext(formula: str) -> str:
    r"""Write a formula for Matplotlib, which knows `\leq` and `\geq` but not `\le` and `\ge`."""
    return "$" + re.sub(r"\\([lg]e)(?![A-Za-z])", r"\\\1q", formula) + "$"


def is_drawable(formula: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(mathtext(formula))
    except ValueError:
        return False
    return True
