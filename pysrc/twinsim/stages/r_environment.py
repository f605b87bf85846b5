"""Installs R if need be, and records its versions."""

from twinsim import watch
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession
from twinsim.stages.job import Job


def run(job: Job) -> None:
    spec = RSpec(tuple(job.request["config"]["r_packages"]), job.request["r_python"])
    with RSession(spec) as session:
        versions = session.versions()
        for package in ("base", *spec.packages):  # so that an update reruns what R computed
            watch.note(session.call("system.file", "DESCRIPTION", package=package))
    print(versions)
    job.keep(job.results / ".work" / ".r" / job.request["r"], versions)
