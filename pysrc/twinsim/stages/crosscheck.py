"""Writes a study's cross-check. It succeeds even on `differs`, or Snakemake would delete that."""

from collections import Counter

from twinsim.crosscheck import Budget, crosscheck
from twinsim.stages.job import Job, read
from twinsim.stages.summarize import write_table


def run(job: Job) -> None:
    work, budget = job.study.work, Budget.of(job.request["false_alarms"])
    with job.twins() as twins:
        rows = crosscheck(job.simulation(twins), read(work / "summary"), budget)
    if twins.config.routines:
        rows = read(work / "routine-checks") + rows
    write_table(job, read(work / "about"), "crosscheck", rows)
    print(dict(Counter(row["verdict"] for row in rows)))
