"""Whether what each job read last time has changed, as the plan asks before any job runs."""

import os
import sys
import time
from functools import cache
from pathlib import Path

from twinsim.cache.inputs import Surroundings, source_hash
from twinsim.config import Config
from twinsim.files import digest
from twinsim.workflow.snakemake.depfile import Depfile

_MOST_LISTED = 200  # files that Snakemake is shown as inputs of one job; the state covers all


class JobStates:
    """A job is known by its main output, and by its study if it has one."""

    def __init__(self, config: Config, results: Path) -> None:
        self._config = config
        self._results = results
        # Snakemake asks many times, and must get the same answer even after the job has run.
        self.state = cache(self._state)
        self.settings = cache(self._settings)
        self._surroundings = cache(self._new_surroundings)

    def has_changed(self, output: Path, study: str | None) -> bool:
        return self.state(output, study) != Depfile.beside(output).state

    def listed_files(self, output: Path, study: str | None) -> list[str]:
        """Return the user's files that Snakemake is to know as a job's inputs.

        Snakemake reruns a job whose list of inputs has grown. So what the last run turned out to
        read is added only when the job must run anyway.
        """
        depfile = Depfile.beside(output)
        if not self.has_changed(output, study):
            return depfile.listed
        files = []
        if study:
            files += [*self._config.studies[study].files, *self._config.studies[study].inputs]
        read = [name for name in depfile.inputs if name.startswith(("file:", "code:"))]
        files += sorted(map(self._surroundings(study).path, read))
        return [file for file in dict.fromkeys(files) if self._can_be_listed(file)][:_MOST_LISTED]

    def _can_be_listed(self, file: str) -> bool:
        if not os.path.isfile(file) or Path(file).is_relative_to(self._results.absolute()):
            return False
        # Snakemake takes an input from the future for a fault of the clock.
        return os.path.getmtime(file) < time.time()

    def _state(self, output: Path, study: str | None) -> str:
        """Return a hash that differs from that of the job's last run if it must run again."""
        depfile = Depfile.beside(output)
        surroundings = self._surroundings(study)
        if not depfile.state:
            # The depfile is lost. The output's own size and time then give a state that is new.
            depfile.state = surroundings.state(f"installed:{output.absolute()}")
        return depfile.state_now(self.settings(study), surroundings)

    def _settings(self, study: str | None) -> str:
        """Return a hash of twinsim, of Python, and of the config as far as it concerns a job."""
        shared = self._config.model_dump(exclude={"studies", "shards"})
        names = [study] if study else self._config.studies
        studies = {name: self._config.studies[name].model_dump() for name in names}
        return digest(shared, studies, source_hash(), sys.version, sys.prefix)

    def _new_surroundings(self, study: str | None) -> Surroundings:
        return Surroundings(self._config.base, self._config.studies[study].files if study else ())
