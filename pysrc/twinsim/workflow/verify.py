"""Rebuilding results from their manifest in a scratch folder, and saying what differs."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from twinsim.bundled import ROOT
from twinsim.config import Config
from twinsim.errors import InputError, TwinsimError
from twinsim.files import read_text, sha256, write_text
from twinsim.r.environment import FROM_CRAN
from twinsim.results.saving import FORMAT
from twinsim.yaml_files import as_yaml


def verify(results: Path, base: Path | None, r_python: str | None) -> tuple[bool, list[str]]:
    """Return whether stored results are intact and rebuild to the same bytes, and lines to print.

    `base` is the config's folder, if it cannot be found from the results.
    """
    manifest = _read_manifest(results / "manifest.json")
    problems = [
        f"{name} has been {'edited' if exists else 'deleted'} since the build."
        for name, exists in _changed_files(results, manifest["results"]).items()
    ]
    if manifest["format"] < FORMAT:
        return False, _too_old(manifest, problems)
    base = base or _find_base(results, manifest)
    causes = [
        f"{name} {'has changed' if exists else 'is missing'}."
        for name, exists in _changed_files(base, manifest["code"]).items()
    ]
    if r_python and "/" in r_python:  # The rebuild would look for it from the config's folder.
        r_python = os.path.abspath(os.path.expanduser(r_python))
    config = manifest["config"] | {"base": str(base.absolute()), "r_python": r_python}
    config["cran_versions"] = {
        name.removesuffix(FROM_CRAN): version
        for name, version in manifest["versions"].items()
        if name.endswith(FROM_CRAN)
    }
    with tempfile.TemporaryDirectory() as scratch:
        rebuilt = _rebuild(Path(scratch), config, causes)
        new_manifest = _read_manifest(rebuilt / "manifest.json")
        for name, was, now in _changes(manifest["results"], new_manifest["results"]):
            if was and now:
                where = _first_difference(results / name, rebuilt / name)
                problems.append(f"{name} differs{where}.")
            else:
                problems.append(f"{name} is {'no longer made' if was else 'new'}.")
    if not problems:
        return True, [f"All {len(manifest['results'])} results were rebuilt to the same bytes."]
    return False, problems + _explanation(manifest, new_manifest, causes)


def _changed_files(folder: Path, hashes: Mapping[str, str]) -> dict[str, bool]:
    """Return each file that has lost its hash, with whether it still exists."""
    changed = {}
    for name, expected in hashes.items():
        exists = (folder / name).is_file()
        if not exists or sha256(folder / name) != expected:
            changed[name] = exists
    return changed


def _explanation(
    old: Mapping[str, Any], new: Mapping[str, Any], changed_code: list[str]
) -> list[str]:
    """Say what may have made the results of two manifests differ."""
    causes = list(changed_code)
    for name, was, now in _changes(old["versions"], new["versions"]):
        causes.append(f"{name} was {was or 'not used'}, and is {now or 'not used'}.")
    if old["assumed_unchanged"]:
        causes.append("The stored results were kept across an edit, with --assume-unchanged.")
    if causes:
        return ["What changed:", *(f"  {cause}" for cause in causes)]
    if new["results"] == old["results"]:
        return []
    return [
        "No version and no code file has changed. Another processor, or a study that reads "
        "the clock or its own generator, can do this."
    ]


def _too_old(manifest: Mapping[str, Any], damage: list[str]) -> list[str]:
    """Say why there is no rebuild, which would take long only to list nearly every result."""
    source = manifest["versions"].get("twinsim source")
    return [
        *(damage or [f"All {len(manifest['results'])} stored results match the manifest."]),
        "They were not rebuilt: they are in format 1, and twinsim's random numbers have changed "
        "since, so the same seed now gives other replicates.",
        f"To check their bytes, run `twinsim verify` in twinsim 0.1.0 (source {source}), which "
        "built them. `twinsim.load` still reads them, and a new run should agree with them within "
        "Monte Carlo error.",
    ]


def _read_manifest(path: Path) -> dict[str, Any]:
    if (path.parent / "summary.csv").is_file() and not path.is_file():
        raise InputError(
            f"{path.parent} is one study's folder. Name the folder above, which has manifest.json."
        )
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name a folder of results that twinsim built.")
    try:
        manifest = json.loads(read_text(path))
        if manifest["format"] > FORMAT:
            raise InputError(f"{path} is from twinsim {manifest['twinsim']}. Upgrade to read it.")
        if manifest["format"] == FORMAT:
            Config.model_validate(manifest["config"])
        parts = {key: dict(manifest[key]) for key in ("config", "code", "versions", "results")}
        assumed = manifest.get("assumed_unchanged")
        return parts | {"format": manifest["format"], "assumed_unchanged": assumed}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or not twinsim's: {error!r:.200}.") from None


def _find_base(results: Path, manifest: Mapping[str, Any]) -> Path:
    """Find the folder where the config's paths start."""
    noted = results / ".work" / "base"
    folders = [results / read_text(noted)] if noted.is_file() else []
    folders += [results / "..", results / ".." / "config", ROOT / "config"]
    studies = manifest["config"]["studies"].values()
    files = [study[key] for study in studies for key in ("python", "r") if study.get(key)]
    for folder in folders:
        if all((folder / file).is_file() for file in files):
            return folder.resolve()
    raise InputError(f"Cannot find {', '.join(files)}. Name the config's folder with --code.")


def _rebuild(scratch: Path, config: dict[str, Any], changed_code: list[str]) -> Path:
    """Build a config in a scratch folder, and return the folder of its results."""
    write_text(scratch / "config.yaml", as_yaml(config))
    command = [sys.executable, "-P", "-m", "twinsim", "run"]
    print("Rebuilding in a scratch folder.", file=sys.stderr)
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    # The exit status does not tell, since a `differs` is a result like any other.
    if not (scratch / "results" / "manifest.json").exists():
        raise TwinsimError("\n".join(["The rebuild failed.", *changed_code, done.stderr.strip()]))
    return scratch / "results"


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[tuple[str, Any, Any]]:
    """List each name whose value differs, with both values. One that is absent is None."""
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return [(name, old.get(name), new.get(name)) for name in names]


def _first_difference(old: Path, new: Path) -> str:
    """Say where two CSV files differ, as the end of a sentence. For other files, return ""."""
    if old.suffix != ".csv" or not old.is_file():
        return ""
    new_rows = _read_rows(new)
    pairs = zip_longest(_read_rows(old), new_rows, fillvalue=list[str]())
    changed = [(number, was, now) for number, (was, now) in enumerate(pairs, 1) if was != now]
    if not changed:
        return ""
    number, old_row, new_row = changed[0]
    for column, was, now in zip_longest(new_rows[0], old_row, new_row, fillvalue=""):
        if was != now:
            first = f"in row {number}, `{column}` was {was!r} and is {now!r}"
            return f" in {len(changed):,} rows; {first}"
    return ""


def _read_rows(path: Path) -> list[list[str]]:
    return list(csv.reader(read_text(path).splitlines(keepends=True)))
