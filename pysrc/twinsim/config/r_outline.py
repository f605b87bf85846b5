"""What an R file defines and needs, read off its text. Nothing is run, and no R is needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from twinsim import r_tokens
from twinsim.files import read_code
from twinsim.names import packages_needed_by

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9.]*")
_ATTACHING = ("library", "require", "requireNamespace", "loadNamespace")
_LOADING = ("sys.source", "load", "load_all")  # They may define functions that no text shows.
_OPENING, _CLOSING = ("(", "{", "["), (")", "}", "]")


@dataclass
class Outline:
    """Of a file and of those that it sources."""

    # The functions at the top level, each with whether each of its arguments has a default.
    functions: dict[str, dict[str, bool]] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)  # every name that anything is assigned to
    packages: list[str] = field(default_factory=list)
    own_packages: set[str] = field(default_factory=set)  # those that it loads from a folder
    is_complete: bool = True  # whether all the code that it loads could be read

    def may_define(self, name: str) -> bool:
        return name in self.assigned or not self.is_complete


def outline_of(
    path: Path, folder: Path | None = None, up_to: str = "", first: Sequence[Path] = ()
) -> Outline:
    """Read a file `up_to` the last call of a function. Its working `folder` may not be its own.

    The files and the folders of packages in `first` are read before it.
    """
    outline = Outline()
    seen: set[Path] = set()
    for each in (*first, path):
        if each.is_dir():
            outline.packages.append("pkgload")
            _read_package(each, outline, seen)
        else:
            _read(each.resolve(), folder or path.parent, up_to, outline, seen)
    named = dict.fromkeys(outline.packages)
    outline.packages = [name for name in named if name not in outline.own_packages]
    return outline


def tokens_of(path: Path) -> list[str]:
    return [token.text for token in r_tokens.tokens(read_code(path))]


def unquoted(token: str) -> str:
    return token.strip("\"'`")


def _read(path: Path, folder: Path, up_to: str, outline: Outline, seen: set[Path]) -> None:
    if path in seen:
        return
    seen.add(path)
    tokens = _up_to_last_call(tokens_of(path), up_to)
    depth = 0
    for at, (token, following) in enumerate(pairwise(tokens)):
        depth += (token in _OPENING) - (token in _CLOSING)
        if following in ("<-", "<<-") or (following == "=" and depth == 0):
            outline.assigned.add(unquoted(token))
            if depth == 0 and tokens[at + 2 : at + 3] in (["function"], ["\\"]):
                outline.functions[unquoted(token)] = _arguments(_expression_at(tokens, at + 3))
        elif (token, following) == ("source", "("):
            named = _expression_at(tokens, at + 1)[1:3]
            sourced = folder / unquoted(named[0]) if _is_text(named[0]) else None
            if sourced and sourced.is_file():
                _read(sourced.resolve(), folder, up_to, outline, seen)
            else:
                outline.is_complete = False
        elif token in _LOADING and following == "(":
            outline.is_complete = False
            if token == "load_all":
                where = _expression_at(tokens, at + 1)[1]
                package = folder / unquoted(where) if _is_text(where) else folder
                _read_package(package, outline, seen)
        names = map(unquoted, _packages_at(tokens, at))
        outline.packages += [name for name in names if _NAME.fullmatch(name)]


def _read_package(folder: Path, outline: Outline, seen: set[Path]) -> None:
    """Read the functions of a package's folder, and the packages that loading it needs."""
    if not (folder / "DESCRIPTION").is_file():
        return
    for file in sorted(folder.glob("R/*.[Rr]")):
        _read(file.resolve(), folder, "", outline, seen)
    name, needs = packages_needed_by(folder)
    if (folder / "NAMESPACE").is_file():
        imports = r"(?m)^\s*import(?:From)?\(\W*([\w.]+)"
        needs += re.findall(imports, read_code(folder / "NAMESPACE"))
    outline.packages += needs
    outline.own_packages.add(name)


def _is_text(token: str) -> bool:
    return token[0] in "\"'"


def _arguments(brackets: list[str]) -> dict[str, bool]:
    """Read the brackets after `function`."""
    arguments = {}
    depth = 0
    for at, token in enumerate(brackets[:-2]):
        depth += (token in _OPENING) - (token in _CLOSING)
        if depth == 1 and token in ("(", ",") and brackets[at + 1] != "...":
            arguments[unquoted(brackets[at + 1])] = brackets[at + 2] == "="
    return arguments


def _up_to_last_call(tokens: list[str], function: str) -> list[str]:
    """Drop what follows the last call of a function, unless that is within braces."""
    end = len(tokens)
    depth = 0
    for at, (token, following) in enumerate(pairwise(tokens)):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if (token, following) == (function, "("):
            # Within braces, the call may be in a function that runs only later.
            end = at + 1 + len(_expression_at(tokens, at + 1)) if depth <= 0 else len(tokens)
    return tokens[:end]


def _packages_at(tokens: list[str], at: int) -> list[str]:
    """Return the packages that are named by the code which starts at a token."""
    token, following = tokens[at : at + 2]
    if following in ("::", ":::"):
        return [token]
    if token in _ATTACHING and following == "(":
        return _attached_by(_expression_at(tokens, at + 1))
    if (token, following) == ("p_load", "("):
        return [word for word in _expression_at(tokens, at + 1) if word not in ("TRUE", "FALSE")]
    if token in ("packages", ".packages") and following == "=" and tokens[at - 1] == ",":
        return _strings_in(tokens, at + 2)
    if token in ("lapply", "sapply") and set(_expression_at(tokens, at + 1)) & set(_ATTACHING):
        return _strings_in(tokens, at + 2)
    return []


def _attached_by(arguments: list[str]) -> list[str]:
    """Return the package in the brackets of `library(...)`, if it is there first and by name."""
    starts_with_keyword = arguments[2:3] == ["="]
    return [] if starts_with_keyword or "character.only" in arguments else arguments[1:2]


def _strings_in(tokens: list[str], at: int) -> list[str]:
    """Return the strings of `c(...)` at a token, or those last assigned to a variable there."""
    value = _expression_at(tokens, at)
    if len(value) == 1 and not _is_text(value[0]):
        assignments = ([value[0], "<-"], [value[0], "="])
        starts = [start for start in range(at - 2) if tokens[start : start + 2] in assignments]
        value = _expression_at(tokens, starts[-1] + 2) if starts else []
    if len(value) == 1 or value[:1] == ["c"]:
        return list(filter(_is_text, value))
    return []


def _expression_at(tokens: list[str], start: int) -> list[str]:
    """Return one token, or a call or a bracket up to its closing one."""
    if "(" not in tokens[start : start + 2]:
        return tokens[start : start + 1]
    depth = 0
    for at in range(start, len(tokens)):
        depth += {"(": 1, ")": -1}.get(tokens[at], 0)
        if tokens[at] == ")" and depth == 0:
            return tokens[start : at + 1]
    return tokens[start:]
