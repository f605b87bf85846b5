"""The stage that writes the report and the manifest."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from twinsim.config import Config
from twinsim.files import read_text, sha256, write_text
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


def publish(
    config: Config, folder: Path, studies: list[FinishedStudy], check_unchanged: Callable[[], None]
) -> tuple[str, str]:
    """Return the lines that end a run, and its verdict in one word.

    `check_unchanged` raises an error if the code is no longer that which gave the results.
    """
    chapters, files, settings = [], list[Path](), portable(config)["studies"]
    for study in studies:
        name, drawn = study.results.about.name, study.drawings
        listed = _listed(config.studies[name].files, set(study.sources), config.base)
        code = {relative(path, config): read_text(Path(path)) for path in listed}
        chapters.append(
            Chapter(
                study.results, drawn.figures, drawn.findings, settings[name], code, drawn.faults
            )
        )
        figures = [f"figures/{f['name']}.{kind}" for f in drawn.figures for kind in ("png", "pdf")]
        solved = ["solved.csv"] * bool(study.results.about.solve)
        files += [folder / name / file for file in (*_TABLES, *solved, *figures)]
    sources = sorted({path for study in studies for path in study.sources})
    versions = {k: v for study in studies for k, v in study.r_versions.items()}
    manifest = describe_build(config, sources, versions)
    if assumed := {each.results.about.name: each.assumed for each in studies if each.assumed}:
        manifest["assumed_unchanged"] = assumed
    check_unchanged()  # All the code has been read by now.
    files += write_report(folder, chapters, manifest)
    hashes = {file.relative_to(folder).as_posix(): sha256(file) for file in files}
    manifest["results"] = dict(sorted(hashes.items()))
    write_text(folder / "manifest.json", json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
    write_text(folder / ".work" / "base", os.path.relpath(config.base, folder))  # for `verify`

    results = [study.results for study in studies]
    faults = {c.results.about.name: c.faults for c in chapters if c.faults}
    lines = [*closing_lines(results, faults), f"Report: {folder / 'report.html'}"]
    differs = any((each.crosscheck["verdict"] == "differs").any() for each in results)
    return "\n".join(lines) + "\n", "differs\n" if differs else "faulty\n" if faults else "agrees\n"


def _listed(main: list[str], read: set[str], base: str) -> list[str]:
    """The study's code: not that of a package which merely lies in a folder of the user's."""
    homes = [base, *map(os.path.dirname, main)]
    code = [path for path in sorted(read - set(main)) if path.lower().endswith((".py", ".r"))]
    return main + [p for p in code if any(map(Path(p).is_relative_to, homes))][:_MOST_FILES]
