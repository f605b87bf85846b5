"""Checks a build's studies before any job starts or, in a dry run, says what they would compute.

Reads the build, and then the jobs that are due, from stdin.
"""

import json
import os
import sys
from dataclasses import replace

from twinsim.r.environment import is_installed
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy
from twinsim.workflow.snakemake.build import Build


def preflight() -> None:
    build, (jobs, forecast) = Build.read(sys.stdin.readline()), json.load(sys.stdin)
    said = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What studies print is in their jobs' logs.
    os.chdir(build.config.base)
    runs = {(j["study"], j["language"]): j["output"] for j in jobs if j["stage"] == "simulate"}
    for name, language in runs if forecast else dict.fromkeys((job["study"], "") for job in jobs):
        source = build.source(name, runs.get((name, language), ()))
        if forecast and source.config.r and not is_installed(source.r_spec):
            print(f"{name}: R is to be installed first.", file=said, flush=True)
            continue
        with OpenStudy(replace(source, store=source.store.read_only())) as study:
            stages.check(study)
            for line in stages.forecast(study, language, build.shards):
                print(line, file=said, flush=True)
