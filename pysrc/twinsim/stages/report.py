"""Writes the report, the manifest and the lines that end a run."""

import json
import os
from pathlib import Path

from twinsim import watch
from twinsim.config import Config
from twinsim.files import read_text, sha256, write_text
from twinsim.manifest import describe_build, portable, relative
from twinsim.report import Chapter, write_report
from twinsim.report.terminal import closing_lines
from twinsim.stages.job import Job, StudyFiles
from twinsim.workflow.plan import r_name

_MOST_FILES = 30  # of a study's code in the report; the manifest lists all


def run(job: Job) -> None:
    config, work = Config.model_validate(job.request["config"]), job.results / ".work"
    chapters, sources, versions, files = [], set[str](), dict[str, str](), list[Path]()
    settings = portable(config)["studies"]
    for name, study in config.studies.items():
        place = StudyFiles(job, name)
        stages = ["summarize", "figures", *["routines"] * bool(study.routines)]
        own = {path for stage in stages for path in place.read(f"read-{stage}")}
        own = set(filter(watch.is_users, own))
        code = _listed([path for path in (study.python, study.r) if path], own, config.base)
        figures, findings, faults = place.read("drawn")
        chapters.append(
            Chapter(
                place.results(),
                figures,
                findings,
                settings[name],
                {relative(path, config): read_text(Path(path)) for path in code},
                faults,
            )
        )
        sources |= own
        versions |= job.read(work / ".r" / r_name(config, name)) if study.r else {}
        files += [place.folder / f"{table}.csv" for table in ("summary", "messages", "crosscheck")]
        files += [place.replicates]
        files += [
            place.folder / "figures" / f"{f['name']}.{kind}"
            for f in figures
            for kind in ("png", "pdf")
        ]
    manifest = describe_build(config, sorted(sources), versions)
    pages = write_report(job.results, chapters, manifest)
    job.own(work / "report-files", pages)
    names = {file.relative_to(job.results).as_posix(): file for file in files + pages}
    manifest["results"] = {name: sha256(names[name]) for name in sorted(names)}
    write_text(
        job.results / "manifest.json", json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
    )
    write_text(work / "base", os.path.relpath(config.base, job.results))  # for `twinsim verify`

    job.depends_on(*(file for file in files if file.suffix != ".parquet"), *map(Path, sources))

    results = [chapter.results for chapter in chapters]
    faults = {c.results.about.name: c.faults for c in chapters if c.faults}
    lines = [*closing_lines(results, faults), f"Report: {job.results / 'report.html'}"]
    write_text(work / "closing.txt", "\n".join(lines) + "\n")
    differs = any((each.crosscheck["verdict"] == "differs").any() for each in results)
    write_text(work / "verdict", "differs\n" if differs else "faulty\n" if faults else "agrees\n")
    job.depends_on(job.results / "manifest.json", work / "closing.txt", work / "verdict")


def _listed(main: list[str], read: set[str], base: str) -> list[str]:
    """The study's code: not that of a package which merely lies in a folder of the user's."""
    homes = [base, *map(os.path.dirname, main)]
    code = [path for path in sorted(read - set(main)) if path.lower().endswith((".py", ".r"))]
    return (
        main + [path for path in code if any(map(Path(path).is_relative_to, homes))][:_MOST_FILES]
    )
