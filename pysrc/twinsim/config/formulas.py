"""Formulas in labels.

A label's `$formula$` travels between two private marks, so that it can be joined to text in which a
dollar is a dollar. Figures, the page and LaTeX each take the result apart with `pieces`.
"""

import re
from collections.abc import Callable

_OPEN, _CLOSE = "\ue000", "\ue001"
# As in Markdown, so that "$5 or $6" is no formula.
_WRITTEN = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^$\\])+)(?<!\s)\$(?!\d)")
MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]+){_CLOSE}")


def marked(label: str) -> str:
    """A label from the config, with its formulas between the marks."""
    label = _WRITTEN.sub(lambda found: f"{_OPEN}{found[1]}{_CLOSE}", " ".join(label.split()))
    return converted(label, lambda text: text.replace(r"\$", "$"), f"{_OPEN}{{}}{_CLOSE}".format)


def pieces(text: str) -> list[str]:
    """Text and formulas in turn, starting with text."""
    return MARKED.split(text)


def converted(text: str, of_text: Callable[[str], str], of_formula: Callable[[str], str]) -> str:
    if _OPEN not in text:
        return of_text(text)
    return "".join((of_formula if i % 2 else of_text)(p) for i, p in enumerate(pieces(text)))


def _looks(formula: str) -> str:
    return re.sub(r"[{}_^\s]", "", re.sub(r"\\[A-Za-z]+", "x", formula))


def length(text: str) -> int:
    """About how many characters wide a text is when set."""
    return len(converted(text, str, _looks))


def mathtext(formula: str) -> str:
    """For matplotlib, which lacks two of LaTeX's commonest names."""
    return "$" + re.sub(r"\\([lg]e)(?![A-Za-z])", r"\\\1q", formula) + "$"


def is_drawable(formula: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(mathtext(formula))
    except ValueError:
        return False
    return True
