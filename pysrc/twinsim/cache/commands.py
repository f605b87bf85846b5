"""The files that another program may read, as far as its command and its scripts name them."""

import glob
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from twinsim.owners import is_users

_WORDS = re.compile(r"""[^\s"'`;|<>(),=]+""")
_SCRIPTS = {"", ".sh", ".bash", ".py", ".r", ".jl", ".m", ".do", ".sas", ".stan"}
_LARGEST_SCRIPT = 500_000  # bytes


def files_named(command: str) -> list[str]:
    found = [path for word in _WORDS.findall(command) for path in _files(word)]
    for path in found:  # which grows
        is_script = os.path.splitext(path)[1].lower() in _SCRIPTS and is_users(path)
        if is_script and os.path.getsize(path) <= _LARGEST_SCRIPT:
            found += _named_in(path, os.path.getmtime(path)).difference(found)
    return found


@lru_cache(256)
def _named_in(script: str, modified: float) -> frozenset[str]:
    text = Path(script).read_text("utf-8", "replace")
    words = set() if "\0" in text else set(_WORDS.findall(text))  # A compiled program names none.
    # Python's `import a.b` names a file too.
    words |= {f"{word.replace('.', '/')}.py" for word in words if word[0].isalpha()}
    words |= {os.path.join(os.path.dirname(script), word) for word in words}
    return frozenset(path for word in words if "*" not in word for path in _files(word))


def _files(word: str) -> Iterator[str]:
    paths = glob.glob(word) if "*" in word and word.strip("*") else [word]
    return map(os.path.abspath, filter(os.path.isfile, paths))
