"""Loading the Python file of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from twinsim.cache.watch import Watch
from twinsim.engine.functions import Stream, seeded
from twinsim.errors import InputError
from twinsim.importing import Loaded, importer, load_module
from twinsim.study.definition import Study


def load_study(path: Path, stream: Stream, watch: Watch) -> tuple[Study, ModuleType, list[Loaded]]:
    """Also return the files that were run. That list grows when a function imports another."""

    @contextmanager
    def running(file: str) -> Iterator[None]:
        """What a file draws at its top level is the same in every process and every run."""
        watch.note_code(file)
        with seeded(stream.seed(0).child(Path(file).stem)):
            yield

    with watch.over():
        module = load_module(path, running)
    studies = {id(value): value for value in vars(module).values() if isinstance(value, Study)}
    if len(studies) > 1:
        raise InputError(
            f"{path.name} defines {len(studies)} studies. Give each a file of its own."
        )
    study = next(iter(studies.values()), Study())  # a file of routines needs none
    study.aim = study.aim or module.__doc__ or ""
    return study, module, importer.loaded
