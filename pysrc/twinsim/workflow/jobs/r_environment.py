"""The job that installs an R environment."""

from twinsim.r.session import RSession
from twinsim.workflow.jobs.job import Job
from twinsim.workflow.snakemake.build import r_name


def run(job: Job) -> dict[str, str]:
    """Start R, which installs it if need be, and return the versions of R and its packages."""
    config = job.build.config
    study = next(name for name in config.studies if r_name(config, name) == job.options.environment)
    spec = job.build.source(study).r_spec
    with RSession(spec) as session:
        # These count as inputs, so that an update of a package is noticed.
        for package in ("base", *spec.names):
            description = session.call("system.file", "DESCRIPTION", package=package)
            job.watch.note(f"installed:{description}")
        for local_package in spec.local:
            for kind, path in local_package.inputs():
                job.watch.note(job.watch.surroundings.name(kind, str(path)))
        versions = session.versions()
    print(versions)
    return versions
