"""From YAML files to a validated config, with messages that name the line and the mend."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from twinsim.config.model import Config, StudyConfig
from twinsim.config.plain import Lines, Location, as_plain, refusal, with_types_restored
from twinsim.config.scripts import problems_with_script, sourced_first
from twinsim.config.section import KeyProblem, as_list
from twinsim.config.simdesign import as_r_study, keys_in_conflict
from twinsim.errors import InputError, did_you_mean
from twinsim.names import is_package_folder
from twinsim.yaml_files import parse

_FROM_API = "twinsim.run()"  # What messages name in place of a file.


def read_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Read and merge config files.

    Later files replace the keys of earlier ones, and so do `overrides`, Snakemake's `--config`.
    """
    merged: dict[str, Any] = {}
    lines: Lines = {}
    source = "The config"
    for named in files:
        file, parsed = _parse_following_pointer(named)
        source = str(file)
        given = as_plain(parsed, file, lines)
        if not isinstance(given, dict):
            raise InputError(f"{file}: a config is a set of keys, starting with `studies:`.")
        _merge(merged, _with_absolute_paths(given, file.absolute().parent))
    overrides = overrides or {}
    latest = _with_absolute_paths(as_plain(with_types_restored(overrides)), Path.cwd())
    if files and "base" not in overrides:
        del latest["base"]  # It is only the default, which must not replace the files' own.
    _merge(merged, latest)
    return _validated(merged, lines, source)


def from_values(settings: Mapping[str, Any], name: str, study: Mapping[str, Any]) -> Config:
    """Make a config of one study from Python values. Its paths start at the working folder."""
    given = as_plain({**settings, "studies": {name: study}})
    # A filter that leaves no rows must not pass for a study that has only its defaults.
    if given["studies"][name].get("scenarios") == []:
        problem = "has no rows. Give it a row for each scenario, or leave it out"
        raise refusal(("studies", name, "scenarios"), problem, {}, _FROM_API)
    return _validated(_with_absolute_paths(given, Path.cwd()), {}, _FROM_API)


def _parse_following_pointer(file: Path) -> tuple[Path, Any]:
    """Return the real config's path and content.

    `twinsim run` gives Snakemake a pointer in place of a config that its YAML 1.1 cannot read.
    """
    parsed = parse(file)
    if isinstance(parsed, dict) and list(parsed) == ["configfile"]:
        file = Path(os.path.relpath(file.parent / str(parsed["configfile"])))
        parsed = parse(file)
    return file, parsed


def _merge(into: dict[str, Any], later: Mapping[str, Any]) -> None:
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


def _with_absolute_paths(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make a config's paths absolute. A value of the wrong type is left for the model to refuse."""
    given["base"] = _absolute(given.get("base") or ".", folder)
    base = Path(str(given["base"]))
    if "/" in str(given.get("r_python")):  # Otherwise it is a program on the PATH.
        given["r_python"] = _absolute(given["r_python"], base)
    if "://" not in str(given.get("cran") or "://"):  # It is a folder.
        given["cran"] = _absolute(given["cran"], base)
    if isinstance(given.get("studies"), dict):
        for study in given["studies"].values():
            if isinstance(study, dict):
                _resolve_files(study, base)
    return given


def _resolve_files(study: dict[str, Any], base: Path) -> None:
    """Make a study's paths absolute, and read its scenarios if they are in a file."""
    for key in study.keys() & {"python", "r", "inputs", "script", "simdesign", "r_folder"}:
        study[key] = _absolute(study[key], base)
    if study.get("r_packages"):
        study["r_packages"] = [
            _absolute(name, base)
            if isinstance(name, str) and is_package_folder(name, base)
            else name
            for name in as_list(study["r_packages"])
        ]
    if isinstance(study.get("scenarios"), str):
        from twinsim.tables.design import read_design

        study["scenarios"] = read_design(Path(_absolute(study["scenarios"], base)))


def _absolute(path: Any, folder: Path) -> Any:
    if isinstance(path, list):
        return [_absolute(item, folder) for item in path]
    if not isinstance(path, str):
        return path
    return os.path.normpath(folder / os.path.expanduser(path.replace("\\", "/")))


def _validated(given: dict[str, Any], lines: Lines, source: str) -> Config:
    try:
        config = Config.model_validate(given)
    except ValidationError as failure:
        raise refusal(*_first_problem(failure), lines, source) from None
    for name, study in config.studies.items():
        if source != _FROM_API and not study.files:  # The API also takes a study as an object.
            problem = "has no code. Add `python: FILE.py`, `r: FILE.R` or both"
            raise refusal(("studies", name), problem, lines, source)
        for key, problem in _problems_with_files(study):
            raise refusal(("studies", name, key), problem, lines, source)
        if study.simdesign:
            config.studies[name] = as_r_study(study)
        elif study.script:
            config.studies[name] = study.model_copy(update={"r": study.script})
    return config


def _first_problem(failure: ValidationError) -> tuple[Location, str]:
    """Return where pydantic's first error is, and the error in the words of the manual."""
    error = failure.errors()[0]
    at = error["loc"]
    cause = error.get("ctx", {}).get("error")  # It is there if one of our validators raised it.
    if isinstance(cause, KeyProblem):
        return (*at, cause.key), str(cause)
    if cause:
        return at, str(cause)
    if error["type"] == "missing":
        return at, "is missing. Add it"
    # "Input should be a valid integer" becomes "should be a whole number".
    wanted = re.sub(r"^\w+ | or instance of.*|valid ", "", error["msg"])
    wanted = wanted.replace("dictionary", "set of keys").replace("integer", "whole number")
    return at, f"{wanted}, but is {error['input']!r:.200}"


def _problems_with_files(study: StudyConfig) -> Iterator[tuple[str, str]]:
    """Yield each problem after the key that it concerns."""
    if study.routines and not (study.python and (study.r or study.script)):
        yield "routines", "needs both `python: FILE.py` and `r: FILE.R`"
    for key in ("python", "r", "script", "simdesign"):
        if (path := getattr(study, key)) and not os.path.isfile(path):
            yield key, _does_not_exist(path)
    for key in ("draw", "r_folder", "source", "script_args"):
        if getattr(study, key) and not (study.r or study.script or study.simdesign):
            yield key, "is only for a study with an R file. Remove it"
    if study.r_folder and not os.path.isdir(study.r_folder):
        yield "r_folder", f"names {study.r_folder}, which is no folder. Paths start at the config"
    for path in study.inputs:
        if path and not os.path.exists(path):
            yield "inputs", _does_not_exist(path)
    for sourced in sourced_first(study):
        if not (sourced.is_file() or (sourced / "DESCRIPTION").is_file()):
            problem = f"names {sourced}, which is neither a file nor the folder of an R package"
            yield "source", f"{problem}. Its paths start in R's working folder"
    if study.simdesign:
        for key in keys_in_conflict(study):
            yield key, "cannot go with `simdesign`: the script decides. Remove it"
    if study.script:
        yield from problems_with_script(study)


def _does_not_exist(path: str) -> str:
    folder, name = os.path.split(path)
    mend = did_you_mean(name, glob("*.*", root_dir=folder)) or "Paths start at the config"
    return f"names {path}, which does not exist. {mend}"
