"""Writes a study's summary, messages and replicates."""

from twinsim import watch
from twinsim.files import replacing
from twinsim.results.schema import About
from twinsim.results.summary import Row
from twinsim.results.write import write_csv
from twinsim.stages.job import Job


def run(job: Job) -> None:
    with job.twins() as twins:
        simulation = job.simulation(twins)
        done = simulation.summarize()
        about = simulation.about(done)
        simulation.replicate_table(done.outputs).write(
            job.study.replicates, simulation.kept_blocks()
        )
    job.prune_store(twins.config.scenarios)
    write_table(job, about, "summary", done.summary)
    write_table(job, about, "messages", done.messages)
    job.study.keep("scenarios", done.scenarios)
    job.study.keep("about", about)
    job.study.keep("read-summarize", watch.seen())
    print(f"{len(done.summary):,} rows.")


def write_table(job: Job, about: About, name: str, rows: list[Row]) -> None:
    path = job.study.folder / f"{name}.csv"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, about.columns(name), rows)
    job.depends_on(path)
    job.study.keep(name, rows)
