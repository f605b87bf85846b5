"""From YAML files to a validated config, with messages that name the line and the mend."""

import datetime
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, RoundTripConstructor
from ruamel.yaml.scalarbool import ScalarBoolean
from ruamel.yaml.scalarfloat import ScalarFloat

from twinsim.config.model import Config, StudyConfig
from twinsim.config.section import UnknownKey, as_list
from twinsim.config.simdesign import as_r_study, keys_in_conflict
from twinsim.errors import InputError, nearest
from twinsim.files import read_text
from twinsim.names import is_package_folder

Location = tuple[str | int, ...]
Lines = dict[Location, str]  # where each key was written: "config.yaml, line 3"

# Unquoted text that was surely meant as numbers, and would otherwise reach the study as text.
_MEANT_AS_NUMBERS = {
    r"-?[\d.]+(\s*:\s*-?[\d.]+)+|seq\(.*|range\(.*": "Write a range as {from: 1, to: 10, by: 1}",
    r"c\(.*|[-(.]*\d[\d\s.]*[,; ][-\d\s.,;)]*": (
        "Write a list as [0.5, 1], with decimal points and no thousands separators"
    ),
    r"-?[\d.]+\s*(/|\^|\*\*?)\s*-?[\d.]+|[\d.]+\s*%": "Write the number out, as 0.25 or 1e4",
}
_DECIMAL_COMMAS = re.compile(
    r"^[^#\n\"']*(\[(?=[-\d\s.,]*\d,\d)(?=[-\d\s.,]*, )[-\d\s.,]*\])", re.M
)
_NO_FILE = "twinsim.run()"
_MOST_VALUES = 2_000_000  # YAML aliases can make a small file expand without bound


def read_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files, then `overrides` (Snakemake's `--config`), replace the keys of earlier ones."""
    merged: dict[str, Any] = {}
    lines: Lines = {}
    source = "The config"
    for file in files:
        parsed = parse(file)
        # `twinsim run` gives Snakemake a pointer to a config that its YAML 1.1 cannot read.
        if isinstance(parsed, dict) and list(parsed) == ["configfile"]:
            file = Path(os.path.relpath(file.parent / str(parsed["configfile"])))
            parsed = parse(file)
        given, source = _Plain(file, lines).of(parsed, ()), str(file)
        if not isinstance(given, dict):
            raise InputError(f"{file}: a config is a set of keys, starting with `studies:`.")
        _merge(merged, _anchored(given, file.absolute().parent))
    later = _anchored(_Plain(None, {}).of(_retyped(dict(overrides or {})), ()), Path.cwd())
    if files and "base" not in (overrides or {}):
        del later["base"]
    _merge(merged, later)
    return _validated(merged, lines, source)


def from_values(settings: Mapping[str, Any], name: str, study: Mapping[str, Any]) -> Config:
    """A config of one study from Python values, with paths relative to the working folder."""
    plain = _Plain(None, {}).of({**settings, "studies": {name: study}}, ())
    # A filter that leaves no rows must not pass for a study that has only its defaults.
    if plain["studies"][name].get("scenarios") == []:
        problem = "has no rows. Give it a row for each scenario, or leave it out"
        raise _refusal(("studies", name, "scenarios"), problem, {}, _NO_FILE)
    return _validated(_anchored(plain, Path.cwd()), {}, _NO_FILE)


def as_yaml(values: Any) -> str:
    """Text that reads back as the same values."""
    if isinstance(values, dict):
        return "{" + ", ".join(f"{as_yaml(k)}: {as_yaml(v)}" for k, v in values.items()) + "}"
    if isinstance(values, list):
        return "[" + ", ".join(map(as_yaml, values)) + "]"
    if isinstance(values, float) and not math.isfinite(values):
        return repr(values).replace("inf", ".inf").replace("nan", ".nan")
    text = json.dumps(values, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


class _Constructor(RoundTripConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if node.tag in ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"):
            return node.value  # Dates and `=` are text in YAML 1.2, but not to ruamel.yaml.
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError) as error:
            problem = f"cannot read {node.value if node.id == 'scalar' else 'this'!r:.60}"
            raise ConstructorError(None, None, problem, node.start_mark) from error


def _yaml() -> YAML:
    # YAML 1.2, in which 1e4 is a number, and neither 1:10 nor `no` is.
    yaml = YAML()
    yaml.Constructor, yaml.preserve_quotes = _Constructor, True
    return yaml


def parse(file: Path) -> Any:
    text = read_text(file)
    if found := _DECIMAL_COMMAS.search(text):
        line = text.count("\n", 0, found.start(1)) + 1
        raise InputError(
            f"{file}, line {line}: `{found[1]}` may hold decimal commas. "
            "Write decimal points, and a space after every comma between values."
        )
    try:
        return _yaml().load(text)
    except Exception as error:  # On odd text, ruamel.yaml also lets Python's own errors out.
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", error))
        if isinstance(error, DuplicateKeyError):
            problem = f"{problem.partition(' with value')[0]}. Keep one of them"
        elif "'\\t'" in problem:
            problem = "YAML does not allow a tab here. Use spaces"
        elif "\xa0" in text:
            problem = "not valid YAML, and it has non-breaking spaces. Type plain ones"
        else:
            problem = f"not valid YAML: {problem}. Check the indentation, and any line above it"
        raise InputError(f"{file}{f', line {mark.line + 1}' if mark else ''}: {problem}.") from None


class _Plain:
    """Turns parsed YAML, or NumPy values from a script, into plain values, noting their lines."""

    def __init__(self, file: Path | None, lines: Lines) -> None:
        self.file, self.lines, self.count = file, lines, 0

    def of(self, node: Any, at: Location) -> Any:
        self.count += 1
        if self.count > _MOST_VALUES or len(at) > 50:
            raise InputError(f"{self.file or 'The config'}: too large. Put data under `inputs`.")
        if isinstance(node, Mapping):
            for key, (line, *_) in (getattr(getattr(node, "lc", None), "data", None) or {}).items():
                self.lines[*at, str(key)] = f"{self.file}, line {line + 1}"
            for key, count in Counter(self._text(key, at) for key in node).items():
                if count > 1:
                    raise self._refusal((*at, key), "is there twice. Keep one of them")
            return {str(key): self.of(value, (*at, str(key))) for key, value in node.items()}
        if hasattr(node, "columns"):
            node = node.to_dicts() if hasattr(node, "to_dicts") else node.to_dict("records")
        if hasattr(node, "tolist"):
            node = node.tolist()
        if isinstance(node, list | tuple | range):
            return [self.of(item, (*at, i)) for i, item in enumerate(node)]
        return self._scalar(node, at)

    def _refusal(self, at: Location, problem: str) -> InputError:
        return _refusal(at, problem, self.lines, str(self.file or "The config"))

    def _text(self, node: Any, at: Location) -> str:
        if found := re.search("[\0\ud800-\udfff]", text := str(node)):
            raise self._refusal(at, f"holds {found[0]!a}, which is not a character. Remove it")
        return text

    def _scalar(self, node: Any, at: Location) -> Any:
        if self.file and type(node) is str:
            for pattern, mend in _MEANT_AS_NUMBERS.items():
                if re.fullmatch(pattern, node):
                    problem = f"is `{node}`, which YAML reads as text"
                    raise self._refusal(at, f"{problem}. {mend}; or quote it, if text is meant")
        if isinstance(node, bool | ScalarBoolean):
            return bool(node)
        if isinstance(node, float):
            # 1e4 is how people write a count; 10.0 is not.
            exponent = isinstance(node, ScalarFloat) and getattr(node, "_exp", None) is not None
            is_count = exponent and node.is_integer() and abs(node) < 2**53
            return int(node) if is_count else float(node)
        if isinstance(node, int):
            if node.bit_length() > 1023:
                raise self._refusal(at, "is too large a number")
            return int(node)
        if isinstance(node, str | Path | datetime.date):
            return self._text(node, at)
        if node is None:
            return None
        raise self._refusal(at, "must be a number, text, a list or a mapping")


def _retyped(given: Any) -> Any:
    """Snakemake hands over nested `--config` values as strings."""
    if isinstance(given, Mapping):
        return {key: _retyped(value) for key, value in given.items()}
    if isinstance(given, list):
        return [_retyped(value) for value in given]
    if isinstance(given, str) and re.fullmatch(r"[-+.]*\w[-+.\w]*", given):
        with suppress(YAMLError):
            return _yaml().load(given)
    return given


def _merge(into: dict[str, Any], later: Mapping[str, Any]) -> None:
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


def _anchored(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the paths in a config absolute."""

    def absolute(path: Any) -> Any:
        if isinstance(path, list):
            return [absolute(item) for item in path]
        if not isinstance(path, str):
            return path
        return os.path.normpath(folder / os.path.expanduser(path.replace("\\", "/")))

    given["base"] = absolute(given.get("base") or ".")
    folder = Path(str(given["base"]))
    if "/" in str(given.get("r_python")):
        given["r_python"] = absolute(given["r_python"])
    studies = given.get("studies")
    for study in studies.values() if isinstance(studies, dict) else ():
        if not isinstance(study, dict):
            continue
        for key in study.keys() & {"python", "r", "inputs", "simdesign"}:
            study[key] = absolute(study[key])
        if study.get("r_packages"):
            study["r_packages"] = [
                absolute(name)
                if isinstance(name, str) and is_package_folder(name, folder)
                else name
                for name in as_list(study["r_packages"])
            ]
        if isinstance(study.get("scenarios"), str):
            from twinsim.tables.design import read_design

            study["scenarios"] = read_design(Path(absolute(study["scenarios"])))
    return given


def _refusal(at: Location, problem: str, lines: Lines, source: str) -> InputError:
    known = [lines[at[:n]] for n in range(len(at), 0, -1) if at[:n] in lines]
    key = ".".join(str(part) for part in at if isinstance(part, str))
    subject, end = f"`{key}`" if key else "it", "" if problem.endswith((".", "?")) else "."
    return InputError(f"{known[0] if known else source}: {subject} {problem}{end}")


def _validated(given: dict[str, Any], lines: Lines, source: str) -> Config:
    try:
        config = Config.model_validate(given)
    except ValidationError as failure:
        raise _refusal(*_first_problem(failure), lines, source) from None
    for name, study in config.studies.items():
        if source != _NO_FILE and not study.files:
            problem = "has no code. Add `python: FILE.py`, `r: FILE.R` or both"
            raise _refusal(("studies", name), problem, lines, source)
        for key, problem in _problems_with_files(study):
            raise _refusal(("studies", name, key), problem, lines, source)
        if study.simdesign:
            config.studies[name] = as_r_study(study)
    return config


def _first_problem(failure: ValidationError) -> tuple[Location, str]:
    error = failure.errors()[0]
    at, cause = error["loc"], error.get("ctx", {}).get("error")
    if cause:
        return (*at, cause.key) if isinstance(cause, UnknownKey) else at, str(cause)
    if error["type"] == "missing":
        return at, "is missing. Add it"
    wanted = re.sub(r"^\w+ | or instance of.*|valid ", "", error["msg"])
    wanted = wanted.replace("dictionary", "set of keys").replace("integer", "whole number")
    return at, f"{wanted}, but is {error['input']!r:.200}"


def _problems_with_files(study: StudyConfig) -> Iterator[tuple[str, str]]:
    """Each with the key that it concerns."""
    if study.routines and not (study.python and study.r):
        yield "routines", "needs both `python: FILE.py` and `r: FILE.R`"
    code = {"python": study.python, "r": study.r, "simdesign": study.simdesign}
    for key, path in (*code.items(), *(("inputs", path) for path in study.inputs)):
        if path and not (os.path.exists(path) if key == "inputs" else os.path.isfile(path)):
            hint = nearest(Path(path).name, glob("*.*", root_dir=os.path.dirname(path)))
            mend = hint if hint.startswith("Did") else "Paths start at the config"
            yield key, f"names {path}, which does not exist. {mend}"
    if study.simdesign:
        for key in keys_in_conflict(study):
            yield key, "cannot go with `simdesign`: the script decides. Remove it"
