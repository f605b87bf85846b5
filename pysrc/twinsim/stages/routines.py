"""Runs a study's whole routines in both languages, and compares them."""

from twinsim import watch
from twinsim.checks.study.routines import check_routines, routine_frame
from twinsim.checks.study.rows import Budget
from twinsim.stages.job import Job


def run(job: Job) -> None:
    with job.twins() as twins:
        rows = check_routines(twins, Budget.of(job.request["false_alarms"]).routines)
        job.study.keep("routine-checks", rows)
        job.study.keep("routines", routine_frame(twins))
    job.study.keep("read-routines", watch.seen())
    for row in rows:
        print(f"{row['subject']}: {row['verdict']}")
