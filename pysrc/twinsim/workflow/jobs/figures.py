"""The job that draws a study's figures."""

import shutil

from twinsim.files import digest, replacing, sha256
from twinsim.processes.pickling import dumps
from twinsim.results.collecting import Summarized
from twinsim.workflow.figures import Drawings, draw
from twinsim.workflow.jobs.job import Job
from twinsim.workflow.stages import Routines


def run(job: Job) -> Drawings:
    # Snakemake empties a folder that a rule declares, and users may save files beside their
    # figures. So the figures are drawn into a folder of the rule's, and copied from there.
    rules_folder = job.outputs["folder"]
    users_folder = job.results_folder / job.options.study / "figures"
    rules_folder.mkdir(parents=True, exist_ok=True)
    # What earlier jobs have made also says which code they ran, and a comment must redraw nothing.
    tables = job.read("summarized", Summarized), job.read("routines", Routines)
    table_hashes = [digest(dumps(tables)), *map(sha256, job.input_paths("replicates"))]
    drawings = draw(job.study, job.results(), rules_folder, table_hashes)
    for file in sorted(rules_folder.glob("[!.]*")):
        with replacing(users_folder / file.name) as scratch:
            shutil.copyfile(file, scratch)
    job.publisher.remove_others([users_folder])
    return drawings
