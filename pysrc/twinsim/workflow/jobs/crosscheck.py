"""The job that checks a study's results against R and against theory."""

from twinsim.results.collecting import Summarized
from twinsim.results.saving import save_checked
from twinsim.workflow import stages
from twinsim.workflow.jobs.job import Job


def run(job: Job) -> stages.Checked:
    """Succeed even on `differs`, since Snakemake would delete the evidence of a job that fails."""
    study = job.solved_study()
    summarized = job.read("summarized", Summarized)
    assert summarized
    routines = job.read("routines", stages.Routines)
    shards = job.build.shards
    checked = stages.crosscheck(study, lambda: study.finished(shards), summarized, routines)
    job.write_table(summarized.about, "crosscheck", checked.rows)
    routine_table = routines.table if routines else None
    save_checked(job.outputs["checked"], job.outputs["crosscheck"], routine_table)
    return checked
