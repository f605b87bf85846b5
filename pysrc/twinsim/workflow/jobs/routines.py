"""The job that runs a study's whole routines in both languages, and compares them."""

from twinsim.workflow import stages
from twinsim.workflow.jobs.job import Job


def run(job: Job) -> stages.Routines:
    return stages.run_routines(job.study)
