"""Fills the store with one shard of a study's scenarios, in one language."""

import json

from twinsim import watch
from twinsim.files import write_text
from twinsim.stages.job import Job


def run(job: Job) -> None:
    language, shard, shards = (
        job.request["language"],
        int(job.request["shard"]),
        job.request["shards"],
    )
    write_text(job.study.work / "request", json.dumps(job.request))  # for `twinsim replay`
    with job.twins() as twins:
        if twins.python_methods if language == "python" else language in twins.languages:
            points = twins.config.scenarios[shard::shards]
            job.simulation(twins).run(language).simulate(points)
            print(f"{len(points):,} scenarios are in the store.")
    if twins.config.r:  # even if R never started: the file may gain a `draw` or a `truth`
        watch.note(twins.config.r)
    job.study.keep(f"simulated-{language}-{shard}", (job.request, watch.seen()))
