"""The stage that writes the report and the manifest."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsim.config import Config
from twinsim.files import read_code, sha256, write_text
from twinsim.report import Chapter, write_report
from twinsim.report.terminal import closing_lines
from twinsim.results.saving import CHECKED, REPLICATES, STUDY
from twinsim.results.schema import Results
from twinsim.workflow.manifest import describe_build, portable, relative

if TYPE_CHECKING:
    from twinsim.workflow.figures import Drawings

_MOST_FILES = 30  # of a study's code in the report; the manifest lists all
_TABLES = ("summary.csv", "messages.csv", "crosscheck.csv", REPLICATES, STUDY, CHECKED)


@dataclass
class FinishedStudy:
    results: Results
    drawings: "Drawings"
    sources: list[str]  # the user's files that were read
    r_versions: dict[str, str]
    assumed: list[str]  # the edits that the user has said were harmless

    @property
    def name(self) -> str:
        return self.results.about.name


def publish(
    config: Config, folder: Path, studies: list[FinishedStudy], check_unchanged: Callable[[], None]
) -> tuple[str, str]:
    """Write the report and the manifest. Return the lines that end a run, and its verdict.

    `check_unchanged` raises an error if the code is no longer that which gave the results.
    """
    settings = portable(config)["studies"]
    chapters = [_chapter(config, study, settings[study.name]) for study in studies]
    manifest = _describe(config, studies)
    check_unchanged()  # All the code has been read by now.
    files = [folder / study.name / file for study in studies for file in _files_of(study)]
    files += write_report(folder, chapters, manifest)
    hashes = {file.relative_to(folder).as_posix(): sha256(file) for file in files}
    manifest["results"] = dict(sorted(hashes.items()))
    write_text(folder / "manifest.json", json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
    write_text(folder / ".work" / "base", os.path.relpath(config.base, folder))  # for `verify`

    faults = {study.name: study.drawings.faults for study in studies if study.drawings.faults}
    lines = closing_lines([study.results for study in studies], faults)
    closing = "\n".join([*lines, f"Report: {folder / 'report.html'}"])
    return f"{closing}\n", f"{_verdict(studies)}\n"


def _chapter(config: Config, study: FinishedStudy, settings: dict[str, Any]) -> Chapter:
    files = _code_to_show(config.studies[study.name].files, set(study.sources), config.base)
    code = {relative(path, config): read_code(Path(path)) for path in files}
    drawn = study.drawings
    return Chapter(study.results, drawn.figures, drawn.findings, settings, code, drawn.faults)


def _code_to_show(main_files: list[str], read: set[str], base: str) -> list[str]:
    """Pick the study's code, without that of a package which lies in some other folder."""
    homes = [base, *map(os.path.dirname, main_files)]
    helpers = [
        path
        for path in sorted(read - set(main_files))
        if path.lower().endswith((".py", ".r")) and any(map(Path(path).is_relative_to, homes))
    ]
    return main_files + helpers[:_MOST_FILES]


def _describe(config: Config, studies: list[FinishedStudy]) -> dict[str, Any]:
    sources = sorted({path for study in studies for path in study.sources})
    r_versions: dict[str, str] = {}
    for study in studies:
        r_versions |= study.r_versions
    manifest = describe_build(config, sources, r_versions)
    if assumed := {study.name: study.assumed for study in studies if study.assumed}:
        manifest["assumed_unchanged"] = assumed
    return manifest


def _files_of(study: FinishedStudy) -> list[str]:
    """List what earlier jobs have written into a study's folder."""
    files = list(_TABLES)
    if study.results.about.solve:
        files.append("solved.csv")
    for figure in study.drawings.figures:
        files += [f"figures/{figure['name']}.{ending}" for ending in ("png", "pdf")]
    return files


def _verdict(studies: list[FinishedStudy]) -> str:
    if any((study.results.crosscheck["verdict"] == "differs").any() for study in studies):
        return "differs"
    return "faulty" if any(study.drawings.faults for study in studies) else "agrees"
