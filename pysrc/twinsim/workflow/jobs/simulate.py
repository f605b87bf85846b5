"""The job that computes one shard of a study's replicates, in one language, into the store."""

import sys

from twinsim.engine import Shard
from twinsim.study.unused import unused_names
from twinsim.workflow import stages
from twinsim.workflow.jobs.job import Job, Simulated


def run(job: Job) -> Simulated:
    language = job.options.language
    shard = Shard(job.options.shard, job.options.shards)
    study = job.solved_study()
    study.start_workers(language)
    stages.check(study)
    if shard.number == 0 and stages.is_first_language(study, language):  # so only one job warns
        for remark in unused_names(study.twins):
            print(f"twinsim: warning: {remark}", file=sys.stderr)
    return Simulated(job.build.id, stages.simulate(study, language, shard))
