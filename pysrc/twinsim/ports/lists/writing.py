"""Writing a `ports.yaml`: for a harvest, and for a list whose checks were recorded."""

import io
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.files import read_text, write_text
from twinsim.ports.lists.exports import INDEX
from twinsim.ports.request import Request
from twinsim.yaml_files import parse, yaml_reader

LIST = "ports.yaml"
_HARVESTED = """\
# The checks of the port of {package}. Run them with `twinsim check` on this file, which needs no R.
# A later harvest keeps your edits. A key beside `checks` holds for all, and a check may have:
#   python: port.py:other_name   if the port is not named as in R, with `_` for `.`
#   rename: {{Sigma: cov}}         Python's names for arguments and outputs
#   shared: true                 to compare only the fields that both return
#   tolerance: 1e-6              for an iterative fit
#   rejects: true                if the port must refuse what R refuses
#   exact: true                  if its draws must pair with R's
#   without: [missing]           kinds of generated input that the port need not handle
"""
_RECORDED = "# Written by `twinsim check --record`, which writes it anew each time.\n"
# A recording holds the other options, or they concern R alone.
_KEYS_OF_THE_PORT = "py_expr", "imports", "py_args", "exact", "seed", "alpha", "calls", "time_limit"

Named = tuple[str, Request]


def port_from(given: str, folder: Path) -> str:
    """Return a port as a list in `folder` must name it. It need not exist yet."""
    start, colon, function = given.partition(":")
    path = Path(start) / "__init__.py" if "/" in start and Path(start).is_dir() else Path(start)
    if path.suffix == ".py":
        return _relative(path, folder) + colon + function
    if not all(map(str.isidentifier, start.split("."))):
        raise InputError(f"`{given}` is neither a Python file nor the name of a module.")
    return given


def _relative(path: Path | str, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _as_yaml(content: Any) -> str:
    yaml, text = yaml_reader(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1000
    yaml.dump(content, text)
    return text.getvalue()


def is_harvested(path: Path) -> bool:
    content = parse(path)
    return isinstance(content, Mapping) and "package" in content


def write_harvested(
    path: Path, package: str, port: str, added: Sequence[str], gone: Collection[str]
) -> None:
    """Write the list of a harvest, or bring it up to date with the user's edits kept."""
    if not path.exists():
        content = {"package": INDEX, "python": port, "checks": [{"r": name} for name in added]}
        write_text(path, _HARVESTED.format(package=package) + _as_yaml(content))
        return
    content = parse(path)
    checks = content["checks"] = content.get("checks") or []
    listed = [check.get("r") if isinstance(check, Mapping) else None for check in checks]
    new = [name for name in added if name not in listed]
    stale = [at for at, name in enumerate(listed) if isinstance(name, str) and name in gone]
    if new or stale or content.get("python") != port:
        for at in reversed(stale):
            del checks[at]
        checks += [{"r": name} for name in new]
        content["python"] = port
        write_text(path, _as_yaml(content))


def recording_into(folder: Path, checks: Sequence[Named]) -> list[Named]:
    """Return the checks, each set to be recorded in a file of its own, unless it is recorded."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--record {folder}: for a list, name a folder.")
    if (folder / LIST).exists() and not read_text(folder / LIST).startswith(_RECORDED):
        raise InputError(f"--record {folder} would replace {folder / LIST}. Name another folder.")
    taken, found = set[str](), []
    for name, request in checks:
        if request.is_recorded:
            found.append((name, replace(request, record=None)))
            continue
        label = name or request.function or request.r_expr or re.split("::|/", str(request.r))[-1]
        stem = (
            re.sub(r"[^A-Za-z0-9._-]+", "_", label.removesuffix(".R"))[:60].strip("._-") or "check"
        )
        file, number = f"{stem}.json", 1
        while file.lower() in taken:
            number += 1
            file = f"{stem}-{number}.json"
        taken.add(file.lower())
        found.append((name, replace(request, record=folder / file)))
    folder.mkdir(parents=True, exist_ok=True)
    return found


def write_recorded(folder: Path, checks: Sequence[Named]) -> bool:
    """Write the list that repeats checks from their recordings, and return whether there is one."""
    entries = [_entry(name, request, folder) for name, request in checks if request.has_port]
    if entries:
        write_text(folder / LIST, _RECORDED + _as_yaml({"checks": entries}))
    return bool(entries)


def _entry(name: str, request: Request, folder: Path) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": name} if name else {}
    entry["r"] = _relative(request.record or request.r or "", folder)
    if request.python:
        entry["python"] = port_from(str(request.python), folder)
        if request.r_expr and request.function and ":" not in entry["python"]:
            entry["python"] += f":{request.function}"
    keys = [*_KEYS_OF_THE_PORT]
    if request.is_recorded:
        keys += [*request.port_options(), "without", "fixed"]
    for field in (field for field in fields(request) if field.name in keys):
        value = getattr(request, field.name)
        if value not in (field.default, {}):
            entry[field.name] = list(value) if isinstance(value, tuple) else value
    return entry
