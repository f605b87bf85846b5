"""What a job turned out to read, kept beside its output, as a compiler's depfile is for make.

Snakemake knows a rule's inputs before it runs, but a study's code may read anything. So each rule
has a `state` among its params, which is the same as last time unless one of those inputs, or one of
the job's outputs, has changed since. Snakemake then reruns the job for its changed params.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from twinsim.cache.inputs import Inputs, Surroundings
from twinsim.files import digest, write_text


@dataclass
class Depfile:
    state: str = ""  # that the job ran under
    settings: str = ""  # a hash of the config and of twinsim
    listed: list[str] = field(default_factory=list)  # the files that Snakemake knew as its inputs
    inputs: Inputs = field(default_factory=dict)

    @staticmethod
    def beside(output: Path) -> "Depfile":
        """Read the depfile of an output. One that is lost or damaged reads as empty."""
        try:
            return Depfile(**json.loads(_path(output).read_bytes()))
        except (OSError, ValueError, TypeError):
            return Depfile()

    def save(self, output: Path) -> None:
        write_text(_path(output), json.dumps(asdict(self)))

    def state_now(self, settings: str, surroundings: Surroundings) -> str:
        """Return the saved state if nothing has changed, and otherwise a new one.

        The new one follows from the old, so it stays the same until the job has run.
        """
        now = {name: surroundings.state(name) for name in self.inputs}
        same = now == self.inputs and settings == self.settings
        return self.state if same else digest(self.state, settings, now)


def _path(output: Path) -> Path:
    return output.with_name(f"{output.name}.reads.json")
