"""Checks a build's studies before any job starts. Reads the config and their names from stdin."""

import json
import os
import sys

from twinsim.errors import as_exit_status
from twinsim.processes import become_job
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession


def main() -> None:
    become_job()
    settings, names = json.load(sys.stdin)
    os.chdir(settings["base"])
    studies = [settings["studies"][name] for name in names]
    specs = [RSpec(tuple(study["r_packages"]), settings["r_python"]) for study in studies]
    # One R for all studies with the same packages. It boots while Python imports the rest.
    sessions = {spec: RSession(spec) for spec in specs}
    for spec, study in zip(specs, studies, strict=True):
        if study["r"]:
            sessions[spec].start()

    from twinsim.binding import Source, Twins
    from twinsim.config import Config

    config = Config.model_validate(settings)
    for name, spec in zip(names, specs, strict=True):
        source = Source(name, config.seed, config.studies[name], config.r_python)
        Twins(source, sessions[spec]).check()


if __name__ == "__main__":
    with as_exit_status():
        main()
