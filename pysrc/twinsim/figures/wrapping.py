"""Breaking a figure's labels into lines."""

import re
import textwrap

from twinsim.config import label_math


def wrapped(text: str, width: int) -> str:
    """Wrapped and never cut, so that different labels stay different."""
    # A formula cannot be broken, so a word of its width stands in for it.
    hidden = (found[0] for found in label_math.MARKED.finditer(text))
    stand_in = label_math.MARKED.sub(
        lambda found: "\1".ljust(min(label_math.length(found[0]), width), "\2"),
        re.sub("[\0-\2]", " ", text),
    )
    lines = []
    for line in stand_in.splitlines():
        # Break between settings such as "n = 5" before breaking inside one.
        parts = re.split(r"(?<=,) | (?=\()", line)
        if all(len(part) <= width for part in parts):
            parts = [" ".join(part.replace(" ", "\0") for part in parts)]
        lines += [textwrap.fill(_parted(p, width), width, break_on_hyphens=False) for p in parts]
    filled = "\n".join(lines).replace("\0", " ").replace("\2", "")
    return re.sub("\1", lambda _: next(hidden), filled)


def _parted(text: str, width: int) -> str:
    """With each word that is too long for a line in pieces, if possible after an underscore."""
    piece = re.compile(rf".{{1,{width}}}$|.{{1,{width - 1}}}_|.{{{width}}}")
    return " ".join(each for word in text.split(" ") for each in piece.findall(word))
