"""The config of a study that is a SimDesign script, as far as it can be known without R."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from twinsim import r_tokens
from twinsim.config.model import StudyConfig
from twinsim.files import read_text

# The script decides all else, so any other key would be ignored.
_ALLOWED = {
    *("simdesign", "r_packages", "inputs", "time_limit", "exclude", "derived"),
    *("figures", "show", "x", "labels"),
}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9.]*")


def keys_in_conflict(study: StudyConfig) -> list[str]:
    """List the keys that the config sets, although the script decides them."""
    if study.r == study.simdesign:  # It comes from a manifest, which has every key written out.
        return []
    barred = study.model_fields_set - _ALLOWED
    fields = StudyConfig.model_fields
    return [field.alias or name for name, field in fields.items() if name in barred]


def as_r_study(study: StudyConfig) -> StudyConfig:
    """Name the script as the study's R file, and add the packages that it uses.

    They are read off its text, since the workflow must install R before any R can run the script.
    """
    listed = {Path(package).name for package in study.r_packages}  # Some may be folders.
    in_script = _packages(Path(str(study.simdesign)), sourced_by=set())
    packages = ["SimDesign", *study.r_packages, *(name for name in in_script if name not in listed)]
    changes: dict[str, Any] = {"r": study.simdesign, "r_packages": list(dict.fromkeys(packages))}
    return study.model_copy(update=changes)


def is_script(path: Path) -> bool:
    """Return whether a path is an R file that names both SimDesign and its `runSimulation`."""
    if path.suffix.lower() != ".r" or not path.is_file():
        return False
    tokens = _tokens(path)
    return "runSimulation" in tokens and "SimDesign" in map(_unquoted, tokens)


def _tokens(path: Path) -> list[str]:
    return [token.text for token in r_tokens.tokens(read_text(path))]


def _unquoted(token: str) -> str:
    return token.strip("\"'")


def _packages(path: Path, sourced_by: set[Path]) -> list[str]:
    """List the packages that a script names, and those of the files that it sources."""
    if path in sourced_by or not path.is_file():
        return []
    tokens = _up_to_end_of_run(_tokens(path))
    found = []
    for at, (token, following) in enumerate(pairwise(tokens)):
        if following in ("::", ":::"):
            found.append(token)
        elif token in ("library", "require") and following == "(":
            found += _attached_by(_expression_at(tokens, at + 1))
        elif (token, following) == ("packages", "=") and tokens[at - 1] == ",":
            found += _in_packages_argument(tokens, at)
        elif (token, following) == ("source", "(") and at + 2 < len(tokens):
            sourced = (path.parent / _unquoted(tokens[at + 2])).resolve()
            found += _packages(sourced, sourced_by | {path})
    return [name for name in map(_unquoted, found) if _NAME.fullmatch(name)]


def _up_to_end_of_run(tokens: list[str]) -> list[str]:
    """Drop what follows the call of `runSimulation`, since it is never run."""
    depth = 0
    for at, (token, following) in enumerate(pairwise(tokens)):
        depth += {"{": 1, "}": -1}.get(token, 0)
        # Within braces, the call may be in a function that runs only later.
        if (token, following) == ("runSimulation", "(") and depth <= 0:
            return tokens[: at + 1 + len(_expression_at(tokens, at + 1))]
    return tokens


def _attached_by(arguments: list[str]) -> list[str]:
    """Return the package in the brackets of `library(...)`, if it is there first and by name."""
    starts_with_keyword = arguments[2:3] == ["="]
    return [] if starts_with_keyword or "character.only" in arguments else arguments[1:2]


def _in_packages_argument(tokens: list[str], at: int) -> list[str]:
    """Return the strings in `packages = ...`, or in the latest assignment to its variable."""
    value = _expression_at(tokens, at + 2)
    if len(value) == 1 and _NAME.fullmatch(value[0]):
        assignments = ([value[0], "<-"], [value[0], "="])
        starts = [start for start in range(at) if tokens[start : start + 2] in assignments]
        value = _expression_at(tokens, starts[-1] + 2) if starts else []
    if len(value) == 1 or value[:1] == ["c"]:
        return [token for token in value if token[0] in "\"'"]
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
