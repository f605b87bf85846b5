"""Checks a build's studies before any job starts.

Reads the config and their names from stdin, and writes which runs are too short to share out.
"""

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
    reply = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what studies print is in their jobs' logs
    os.chdir(settings["base"])
    studies = [settings["studies"][name] for name in names]
    specs = [RSpec(tuple(study["r_packages"]), settings["r_python"]) for study in studies]
    # One R for all studies with the same packages. It boots while Python imports the rest.
    sessions = {spec: RSession(spec) for spec in specs}
    for spec, study in zip(specs, studies, strict=True):
        if study["r"]:
            sessions[spec].start()

    from twinsim.config import Config
    from twinsim.engine.execution.pace import is_quick
    from twinsim.study.binding import Source, Twins

    config, quick = Config.model_validate(settings), []
    for name, spec in zip(names, specs, strict=True):
        source = Source(name, config.seed, config.studies[name], config.r_python)
        twins = Twins(source, sessions[spec])
        twins.check()
        if len(names) > 1:
            quick += [(name, each) for each in twins.languages if is_quick(twins.design(each))]
    with reply:
        json.dump(quick, reply)


if __name__ == "__main__":
    with as_exit_status():
        main()
