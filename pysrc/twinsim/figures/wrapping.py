"""Breaking labels into lines, for figures and printed tables."""

import re
import textwrap

from twinsim.config import label_math

# While a text is wrapped, these control characters stand in for what must not be broken.
_FIXED_SPACE = "\0"
_FORMULA = "\1"
_FORMULA_PADDING = "\2"


def wrapped(text: str, width: int) -> str:
    """Return text in lines of `width` characters. Nothing is cut, so labels stay different."""

    def stand_in(formula: re.Match[str]) -> str:
        return _FORMULA.ljust(min(label_math.length(formula[0]), width), _FORMULA_PADDING)

    plain = re.sub(f"[{_FIXED_SPACE}{_FORMULA}{_FORMULA_PADDING}]", " ", text)
    plain = label_math.MARKED.sub(stand_in, plain)
    lines = "\n".join(_wrapped_line(line, width) for line in plain.splitlines())
    lines = lines.replace(_FIXED_SPACE, " ").replace(_FORMULA_PADDING, "")
    originals = label_math.MARKED.finditer(text)
    return re.sub(_FORMULA, lambda _: next(originals)[0], lines)


def printed(text: str, width: int, math: bool) -> str:
    """Return wrapped text as matplotlib must be given it, under a theme with or without `math`."""
    lines = wrapped(text, width)
    if not math:
        return lines
    return label_math.converted(lines, lambda words: words.replace("$", r"\$"), label_math.mathtext)


def _wrapped_line(line: str, width: int) -> str:
    """Break a line between settings such as "n = 5" if they all fit, and else inside them too."""
    settings = re.split(r"(?<=,) | (?=\()", line)
    if all(len(setting) <= width for setting in settings):
        return _filled(" ".join(each.replace(" ", _FIXED_SPACE) for each in settings), width)
    return "\n".join(_filled(setting, width) for setting in settings)


def _filled(text: str, width: int) -> str:
    """Fill lines with words. One that is too long is broken, if possible after an underscore."""
    whole_rest = rf".{{1,{width}}}$"
    up_to_underscore = rf".{{1,{width - 1}}}_"
    full_line = rf".{{{width}}}"
    piece = re.compile(f"{whole_rest}|{up_to_underscore}|{full_line}")
    # A value stays on the line of its name's last word, if there is room.
    text = re.sub(
        r"\S+ = \S+",
        lambda found: found[0].replace(" ", _FIXED_SPACE) if len(found[0]) <= width else found[0],
        text,
    )
    pieces = [each for word in text.split(" ") for each in piece.findall(word)]
    return textwrap.fill(" ".join(pieces), width, break_on_hyphens=False)
