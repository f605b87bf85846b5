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
from twinsim.results.saving import FORMAT
from twinsim.yaml_files import as_yaml


def verify(results: Path, base: Path | None, r_python: str | None) -> tuple[bool, list[str]]:
    """Whether the stored results are intact and rebuild to the same bytes, and why not."""
    manifest = _read_manifest(results / "manifest.json")
    lines = [
        f"{name} has been {'edited' if (results / name).is_file() else 'deleted'} since the build."
        for name, digest in manifest["results"].items()
        if _hash(results / name) != digest
    ]
    if manifest["format"] < FORMAT:
        return False, _too_old(manifest, lines)
    base = base or _find_base(results, manifest)
    causes = [
        f"{name} {'has changed' if (base / name).is_file() else 'is missing'}."
        for name, digest in manifest["code"].items()
        if _hash(base / name) != digest
    ]
    if r_python and "/" in r_python:  # The rebuild would look for it from the config's folder.
        r_python = os.path.abspath(os.path.expanduser(r_python))
    with tempfile.TemporaryDirectory() as scratch:
        config = manifest["config"] | {"base": str(base.absolute()), "r_python": r_python}
        if failure := _rebuild(Path(scratch), config):
            raise TwinsimError("\n".join(["The rebuild failed.", *causes, failure]))
        rebuilt = Path(scratch, "results")
        new = _read_manifest(rebuilt / "manifest.json")
        for name, was, now in _changes(manifest["results"], new["results"]):
            if was and now:
                lines.append(f"{name} differs{_first_difference(results / name, rebuilt / name)}.")
            else:
                lines.append(f"{name} is {'no longer made' if was else 'new'}.")
    causes += [
        f"{name} was {was or 'not used'}, and is {now or 'not used'}."
        for name, was, now in _changes(manifest["versions"], new["versions"])
    ]
    if manifest["assumed_unchanged"]:
        causes.append("The stored results were kept across an edit, with --assume-unchanged.")
    if not lines:
        return True, [f"All {len(manifest['results'])} results were rebuilt to the same bytes."]
    if causes:
        lines += ["What changed:", *(f"  {cause}" for cause in causes)]
    elif new["results"] != manifest["results"]:
        lines.append(
            "No version and no code file has changed. Another processor, or a study that reads "
            "the clock or its own generator, can do this."
        )
    return False, lines


def _too_old(manifest: Mapping[str, Any], damage: list[str]) -> list[str]:
    """A rebuild would take as long as the study, only to list nearly every result."""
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
    """The folder where the config's paths start."""
    noted = results / ".work" / "base"
    folders = [results / read_text(noted)] if noted.is_file() else []
    folders += [results / "..", results / ".." / "config", ROOT / "config"]
    studies = manifest["config"]["studies"].values()
    files = [study[key] for study in studies for key in ("python", "r") if study.get(key)]
    for folder in folders:
        if all((folder / file).is_file() for file in files):
            return folder.resolve()
    raise InputError(f"Cannot find {', '.join(files)}. Name the config's folder with --code.")


def _rebuild(scratch: Path, config: dict[str, Any]) -> str:
    """What went wrong, if no manifest came of it. A `differs` is a result like any other."""
    write_text(scratch / "config.yaml", as_yaml(config))
    command = [sys.executable, "-P", "-m", "twinsim", "run"]
    print("Rebuilding in a scratch folder.", file=sys.stderr)
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    return "" if (scratch / "results" / "manifest.json").exists() else done.stderr.strip() or "?"


def _hash(path: Path) -> str | None:
    return sha256(path) if path.is_file() else None


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[tuple[str, Any, Any]]:
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return [(name, old.get(name), new.get(name)) for name in names]


def _first_difference(old: Path, new: Path) -> str:
    if old.suffix != ".csv" or not old.is_file():
        return ""
    tables = [list(csv.reader(read_text(path).splitlines(keepends=True))) for path in (old, new)]
    pairs = list(enumerate(zip_longest(*tables, fillvalue=[]), 1))
    changed = [(number, a, b) for number, (a, b) in pairs if a != b]
    for number, a, b in changed[:1]:
        for column, was, now in zip_longest(tables[1][0], a, b, fillvalue=""):
            if was != now:
                first = f"in row {number}, `{column}` was {was!r} and is {now!r}"
                return f" in {len(changed):,} rows; {first}"
    return ""
