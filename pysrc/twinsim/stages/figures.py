"""Draws a study's figures, and has it word its findings."""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from twinsim import watch
from twinsim.engine.functions.vectorized import from_python
from twinsim.errors import TwinsimError, blamed_on
from twinsim.figures.standard import write_figures
from twinsim.files import replacing
from twinsim.names import printable
from twinsim.results.schema import Results
from twinsim.stages.job import Job
from twinsim.study.binding import FRAMES
from twinsim.study.definition import Registered, Study
from twinsim.study.loading import load_study


def _call(
    registered: Registered, results: Results, then: Callable[[Any], Any] = lambda x: x
) -> Any:
    function = from_python(*registered)
    frames = {name: getattr(results, name).copy() for name in FRAMES if function.asks_for(name)}
    with blamed_on(function.place), watch.watching():
        return then(registered.function(**frames))


def _sentences(said: Any) -> list[str]:
    return [str(each) for each in ([said] if isinstance(said, str) else said or [])]


def run(job: Job) -> None:
    config, files, results = job.source.config, job.study, job.study.results()
    study = load_study(Path(config.python))[0] if config.python else Study()
    own = {
        name: (partial(_call, figure, results), from_python(*figure).doc)
        for name, figure in study.figures.items()
    }
    # Snakemake empties a folder that a rule declares, so that one is not where users may save.
    drawn = files.work / "figures"
    drawn.mkdir(parents=True, exist_ok=True)
    faults: list[str] = []
    figures = write_figures(results, drawn, own, config.figures, job.cores, faults)
    published = []
    for file in sorted(drawn.glob("[!.]*")):
        published.append(files.folder / "figures" / file.name)
        with replacing(published[-1]) as scratch:
            shutil.copyfile(file, scratch)
        print(file.name)
    job.own(files.work / "figure-files", published)
    findings: list[str] = []
    for finding in study.findings.values():
        try:
            findings += _call(finding, results, _sentences)
        except TwinsimError as error:
            faults.append(str(error))
    for fault in map(printable, faults):
        print(fault)
        print(f"twinsim: {fault}", file=sys.stderr)
    # The report holds no path, so it gets what failed and the error, without the traceback.
    briefs = [" ".join(dict.fromkeys([f.splitlines()[0], f.splitlines()[-1]])) for f in faults]
    files.keep("drawn", (figures, findings, briefs))
    files.keep("read-figures", watch.seen())
