"""The job that writes the report and the manifest of all studies."""

from twinsim.files import write_text
from twinsim.workflow.figures import Drawings
from twinsim.workflow.jobs.job import Job
from twinsim.workflow.report import FinishedStudy, publish
from twinsim.workflow.snakemake.build import r_name


def run(job: Job) -> None:
    config = job.build.config
    studies = [_read_study(job, name) for name in config.studies]
    closing, verdict = publish(config, job.results_folder, studies, job.check_unchanged)
    job.publisher.remove_others(job.results_folder / name / "tables" for name in config.studies)
    write_text(job.outputs["closing"], closing)
    write_text(job.outputs["verdict"], verdict)


def _read_study(job: Job, name: str) -> FinishedStudy:
    config = job.build.config
    # Reading an input adds to these, and each study is to list only its own.
    job.sources = set()
    job.assumed = set()
    results = job.results(name)
    drawings = job.read("drawn", Drawings, name)
    assert drawings
    r_versions = (
        job.read("r", dict, r_name(config, name)) if config.studies[name].uses("r") else None
    )
    job.watch.adopt(job.watch.surroundings.now(job.sources))
    return FinishedStudy(
        results, drawings, sorted(job.sources), r_versions or {}, sorted(job.assumed)
    )
