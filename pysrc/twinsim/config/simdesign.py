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
    if study.r == study.simdesign:  # as a manifest has it, with every key written out
        return []
    fields, given = StudyConfig.model_fields, study.model_fields_set - _ALLOWED
    return [field.alias or name for name, field in fields.items() if name in given]


def as_r_study(study: StudyConfig) -> StudyConfig:
    """The workflow must know which R to install before any R can run the script."""
    listed = {Path(package).name for package in study.r_packages}  # perhaps as a folder
    named = [name for name in _packages(Path(str(study.simdesign)), set()) if name not in listed]
    found = ["SimDesign", *study.r_packages, *named]
    changes: dict[str, Any] = {"r": study.simdesign, "r_packages": list(dict.fromkeys(found))}
    return study.model_copy(update=changes)


def is_script(path: Path) -> bool:
    """Whether an R file names both SimDesign and its `runSimulation`."""
    tokens = _tokens(path) if path.suffix.lower() == ".r" and path.is_file() else []
    return "runSimulation" in tokens and "SimDesign" in (token.strip("\"'") for token in tokens)


def _tokens(path: Path) -> list[str]:
    return [token.text for token in r_tokens.tokens(read_text(path))]


def _packages(path: Path, seen: set[Path]) -> list[str]:
    """Those that a script names up to the end of its call. What follows that is never run."""
    if path in seen or not path.is_file():
        return []
    tokens, found = _tokens(path), list[str]()
    for at in range(len(tokens)):
        if tokens[at : at + 2] == ["runSimulation", "("] and not _is_nested(tokens[:at]):
            tokens = tokens[: at + len(_argument(tokens, at + 1)) + 1]
            break
    for at, (token, after) in enumerate(pairwise(tokens)):
        if after in ("::", ":::"):
            found.append(token)
        elif token in ("library", "require") and after == "(":
            call = _argument(tokens, at + 1)
            if "character.only" not in call and call[2:3] != ["="]:
                found += call[1:2]
        elif (token, after) == ("packages", "=") and tokens[at - 1] == ",":
            value = _argument(tokens, at + 2)
            if len(value) == 1 and _NAME.fullmatch(value[0]):  # a variable: see what it was given
                forms = [value[0], "<-"], [value[0], "="]
                given = [i for i in range(at) if tokens[i : i + 2] in forms]
                value = _argument(tokens, given[-1] + 2) if given else []
            if value[:1] == ["c"] or len(value) == 1:
                found += [each for each in value if each[0] in "\"'"]
        elif (token, after) == ("source", "("):
            for file in tokens[at + 2 : at + 3]:
                found += _packages((path.parent / file.strip("\"'")).resolve(), seen | {path})
    return [name for each in found if _NAME.fullmatch(name := each.strip("\"'"))]


def _is_nested(before: list[str]) -> bool:
    """Within braces, the call may be in a function that runs only later."""
    return before.count("{") > before.count("}")


def _argument(tokens: list[str], start: int) -> list[str]:
    """One token, or a call or a bracket up to its closing one."""
    if "(" not in tokens[start : start + 2]:
        return tokens[start : start + 1]
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at] == "(") - (tokens[at] == ")")
        if tokens[at] == ")" and not depth:
            return tokens[start : at + 1]
    return tokens[start:]
