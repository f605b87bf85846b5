"""Reading `ports.yaml`, which lists many checks."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError, create_model
from ruamel.yaml.scalarbool import ScalarBoolean

from twinsim.errors import InputError, nearest
from twinsim.names import is_package_folder, python_name
from twinsim.ports.arguments.text import parse_argument, special
from twinsim.ports.lists.exports import PackageIndex
from twinsim.ports.original.r_sources import is_recording
from twinsim.ports.request import FOR_COMMAND, LISTS, Request
from twinsim.yaml_files import parse

_MOST_VALUES = 1_000_000  # Aliases can make a small file expand without bound.

_Names = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
# The keys of a check are the fields of a Request, and `name`. YAML can give some only as text.
_KEYS: dict[str, Any] = (
    {"name": str}
    | {x.name: x.type for x in fields(Request) if x.name not in FOR_COMMAND}
    | {"r": str, "python": str, "record": str, "py_args": dict[str, str]}
    | dict.fromkeys(LISTS, _Names)
)
_FIELDS: dict[str, Any] = {key: (kind, None) for key, kind in _KEYS.items()}
_Entry = create_model("Entry", __config__=ConfigDict(extra="forbid"), **_FIELDS)


_OF_THE_LIST = "checks", "package", "min_coverage"  # These keys are no check's.


@dataclass(frozen=True)
class CheckList:
    """Checks with their names, and for a harvested package the index of its exports."""

    checks: Sequence[tuple[str, Request]]
    min_coverage: float | None = None
    index: PackageIndex | None = None
    folder: Path = Path()  # of that index
    is_partial: bool = False  # Only some of the list's checks were asked for.

    def __post_init__(self) -> None:
        least = self.min_coverage
        if least is not None and (
            isinstance(least, bool) or not isinstance(least, int | float) or not 0 <= least <= 1
        ):
            raise InputError(
                f"The least coverage is a share from 0 to 1, such as 0.9; not {least}."
            )

    def export_of(self, request: Request) -> str:
        """Return the export whose recording a check uses, or "" if it uses none."""
        exports = self.index.exports if self.index else {}
        path = Path(request.r or "").resolve()
        names = (name for name, export in exports.items() if export.recording == path.name)
        return next(names, "") if path.parent == self.folder.resolve() else ""

    def only(self, functions: Sequence[str]) -> "CheckList":
        """Return the list with just the checks that go by these names."""
        names = [
            name or self.export_of(request) or request.function or str(request.r).partition("::")[2]
            for name, request in self.checks
        ]
        known, wanted = [*map(python_name, names)], [*map(python_name, functions)]
        for function in functions:
            if python_name(function) not in known:
                advice = nearest(function, filter(None, names))
                raise InputError(f"The list has no check of `{function}`. {advice}")
        checks = [check for check, name in zip(self.checks, known, strict=True) if name in wanted]
        return replace(self, checks=checks, is_partial=True)


def read_checks(file: Path, overrides: Mapping[str, Any]) -> CheckList:
    """Keys beside `checks` hold for all, and `overrides` come last."""
    top = parse(file)
    own = (
        {key: top.get(key) for key in _OF_THE_LIST} if isinstance(top, Mapping) else {"checks": top}
    )
    listed, package = own["checks"], own.get("package")
    if not isinstance(listed, list) or not (listed or package):
        raise InputError(f"{file} lists no checks. Write `checks:`, and under it a list of them.")
    reader = _Listing(file)
    shared = {key: x for key, x in top.items() if key not in own} if top is not listed else {}
    reader.entry(shared, top)
    found = []
    for at, item in enumerate(listed):
        place = f"{file}, line {listed.lc.item(at)[0] + 1}"  # type: ignore[attr-defined]
        if not isinstance(item, Mapping):
            raise InputError(f"{place}: a check is a set of keys, such as `r:` and `python:`.")
        given = {**shared, **item}
        entry = reader.entry(given, item)
        try:
            found.append((entry.pop("name", ""), reader.request(entry, given, overrides)))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    try:
        listing = CheckList(found, own.get("min_coverage"))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if package is None:
        return listing
    index = Path(reader.path(str(package)))
    return replace(listing, index=PackageIndex.read(index), folder=index.parent)


class _Listing:
    def __init__(self, file: Path) -> None:
        self._file, self._count = file, 0

    def entry(self, given: Mapping[str, Any], node: Any) -> dict[str, Any]:
        """The keys that are set, as plain values. `node` knows their lines in the file."""
        try:
            plain = self._plain(given)
            for key in ("r_args", "py_args"):
                if isinstance(plain.get(key), dict):
                    plain[key] = {k: _as_code(x, key) for k, x in plain[key].items()}
            entry = _Entry.model_validate({key: x for key, x in plain.items() if x is not None})
            return entry.model_dump(exclude_unset=True)
        except ValidationError as failure:
            error = failure.errors()[0]
            key, problem = str(error["loc"][0]), f"{error['msg']}, but is {error['input']!r:.60}."
            problem = re.sub(r"^Input |valid |, unable to parse[^,]*", "", problem)
            if error["type"] == "extra_forbidden":
                problem = f"is not a key of a check. {nearest(key, _KEYS)}"
            line = (node.lc.data.get(key) or [node.lc.line])[0] + 1
            raise InputError(f"{self._file}, line {line}: `{key}` {problem}") from None

    def _plain(self, node: Any, depth: int = 0) -> Any:
        self._count += 1
        if self._count > _MOST_VALUES or depth > 50:
            raise InputError(f"{self._file}: too large. Put data in a file, as in d: '@data.csv'.")
        if isinstance(node, Mapping):
            return {str(key): self._plain(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list):
            return [self._plain(item, depth + 1) for item in node]
        if isinstance(node, bool | ScalarBoolean):
            return bool(node)
        kind = next((kind for kind in (int, float) if isinstance(node, kind)), str)
        return None if node is None else kind(node)

    def request(
        self, entry: dict[str, Any], given: Mapping[str, Any], overrides: Mapping[str, Any]
    ) -> Request:
        args, typed = {}, {}
        for name, value in entry.get("args", {}).items():
            as_typed = {str(key): x for key, x in given["args"].items()}[name]
            if isinstance(value, str) and value.startswith("@"):
                typed[name] = value = f"@{self.path(value[1:])}"
            args[name] = self._argument(name, value, as_typed)
        options: dict[str, Any] = entry | {"args": args, "typed": typed}
        for key, located in ("r", self._side), ("python", self._side), ("record", self.path):
            options[key] = entry.get(key) and located(entry[key])
        options["r_packages"] = [self._package(name) for name in entry.get("r_packages", ())]
        if os.path.dirname(entry.get("r_python", "")):
            options["r_python"] = self.path(entry["r_python"])
        options |= overrides
        if is_recording(options["r"]) and "record" in overrides:
            del options["record"]  # A list that is being recorded may have recordings already.
        return Request(**options)

    def _argument(self, name: str, value: Any, as_typed: Any) -> Any:
        """Text without quotes is read as on the command line, so `1:10` or `1,5` is refused."""
        kinds = set(map(type, value)) if isinstance(value, list) else set()
        if str in kinds and kinds & {int, float}:
            word = next(item for item in value if isinstance(item, str))
            raise InputError(f"`{name}` has `{word}` among its numbers. A missing value is null.")
        if not isinstance(value, str):
            return value
        is_bare = type(as_typed) is str and not re.fullmatch(r"[^\W\d][\w .-]* [\w .-]*", value)
        return (parse_argument if is_bare else special)(name, value)

    def path(self, text: str) -> str:
        return os.path.normpath(self._file.parent / os.path.expanduser(text.replace("\\", "/")))

    def _package(self, text: str) -> str:
        is_folder = is_package_folder(text, self._file.parent)
        return os.path.join(os.curdir, self.path(text)) if is_folder else text

    def _side(self, text: str) -> str:
        """A file or a module beside the list is named by its path, and a package as it is."""
        start, colon, rest = text.partition(":")
        module = start.replace(".", "/")
        is_python = colon and not rest.startswith(":")
        for name in (start, *([f"{module}.py", f"{module}/__init__.py"] if is_python else [])):
            if os.path.isfile(path := self.path(name)) or os.path.isfile(f"{path}/DESCRIPTION"):
                return f"{path}{colon}{rest}"
        return self.path(text) if re.search(r"\.(R|r|py|json)$", start) else text


def _as_code(value: Any, key: str) -> Any:
    """YAML has already read `false` or `0.5`, which stand for themselves."""
    if isinstance(value, bool | None):
        return {"r_args": json.dumps(value).upper(), "py_args": repr(value)}[key]
    return repr(value) if isinstance(value, int | float) else value
