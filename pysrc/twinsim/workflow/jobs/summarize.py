"""The job that turns a study's stored results into its tables."""

from twinsim.results.collecting import Summarized, kept_replicates
from twinsim.results.saving import save_study
from twinsim.workflow import stages
from twinsim.workflow.jobs.job import Job, Simulated


def run(job: Job) -> Summarized:
    study = job.solved_study()
    shards = job.build.shards
    job.read_all("simulated", Simulated)  # This tells the job which files they rest on.
    job.check_unchanged()
    summarized = stages.summarize(study, lambda: study.finished(shards, prune=True))
    about = summarized.about

    table, blocks = kept_replicates(study.config, summarized, study.finished(shards))
    table.write(job.outputs["replicates"], blocks)
    job.write_table(about, "summary", summarized.summary)
    job.write_table(about, "messages", summarized.messages)
    # Only some studies have this table, so the rule cannot declare it.
    job.outputs["solved"] = job.outputs["summary"].with_name("solved.csv")
    if study.config.solve:
        job.write_table(about, "solved", summarized.solved)
    elif job.publisher.set_aside_if_edited(job.outputs["solved"]):
        job.outputs["solved"].unlink()
    tables = job.publisher.written
    save_study(job.outputs["study"], about, summarized.summary, summarized.scenarios, tables)
    print(f"{len(summarized.summary):,} rows.")
    return summarized
