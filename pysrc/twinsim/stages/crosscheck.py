"""Writes a study's cross-check. It succeeds even on `differs`, or Snakemake would delete that."""

from collections import Counter

from twinsim.checks.study import Budget, crosscheck
from twinsim.stages.job import Job
from twinsim.stages.summarize import write_table


def run(job: Job) -> None:
    budget = Budget.of(job.request["false_alarms"])
    with job.twins() as twins:
        rows = crosscheck(job.simulation(twins), job.study.read("summary"), budget, job.cores)
    if twins.config.routines:
        rows = job.study.read("routine-checks") + rows
    write_table(job, job.study.read("about"), "crosscheck", rows)
    print(dict(Counter(row["verdict"] for row in rows)))
