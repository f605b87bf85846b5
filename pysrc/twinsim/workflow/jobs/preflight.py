"""Checking a build's studies before any job starts, and saying what a dry run would compute.

No rule runs this. The session does, and writes two lines of JSON to its stdin: the build, and the
jobs that are pending.
"""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

from twinsim.r.environment import is_installed
from twinsim.study.source import Source
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy
from twinsim.workflow.snakemake.build import Build


def preflight(forecast: bool) -> None:
    build = Build.read(sys.stdin.readline())
    jobs = json.load(sys.stdin)
    terminal = _silence_stdout()  # What studies print is in their jobs' logs.
    os.chdir(build.config.base)
    if not forecast:
        for name in dict.fromkeys(job["study"] for job in jobs):
            with _open_read_only(build.source(name)) as study:
                stages.check(study)
        return
    # The shards of a simulation share one forecast.
    runs = {(job["study"], job["language"]): job["outputs"] for job in jobs if job["language"]}
    for (name, language), outputs in runs.items():
        for line in _forecast(build, name, language, outputs):
            print(line, file=terminal, flush=True)


def _forecast(build: Build, name: str, language: str, outputs: list[str]) -> Iterator[str]:
    source = build.source(name, outputs)
    if source.config.uses("r") and not is_installed(source.r_spec):
        yield f"{name}: R is to be installed first."
        return
    with _open_read_only(source) as study:
        stages.check(study)
        yield from stages.forecast(study, language, build.shards)


def _open_read_only(source: Source) -> OpenStudy:
    return OpenStudy(replace(source, store=source.store.read_only()))


def _silence_stdout() -> TextIO:
    """Discard all that this process and its children print, and return the real stdout."""
    real_stdout = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return real_stdout
