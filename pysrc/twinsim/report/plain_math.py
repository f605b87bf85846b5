r"""Formulas as one would type them, for a terminal or a picture's alternative text.

For example, \sigma_2 becomes σ_2.
"""

import re

from latex2mathml.symbols_parser import convert_symbol

from twinsim.config import label_math

_ACCENT = re.compile(r"\\((wide)?(hat|tilde)|bar|overline|d?dot|vec)")  # These keep their names.
_SPACE = re.compile(r"\\[ ,;:!]")
_COMMAND = re.compile(r"\\([A-Za-z]+|\|)")


def typed(text: str) -> str:
    """Return plain text, with the formulas of any labels in it as typed."""
    return label_math.converted(text, str, typed_formula)


def typed_formula(latex: str) -> str:
    """Return a formula with a character in place of each command that stands for one."""
    return _COMMAND.sub(_character, _SPACE.sub(" ", latex))


def _character(command: re.Match[str]) -> str:
    code_point = convert_symbol(command[0])
    if not code_point or _ACCENT.fullmatch(command[0]):
        return command[0]
    return chr(int(code_point, 16))
