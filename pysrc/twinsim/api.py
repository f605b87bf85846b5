"""Running a study from a script or a notebook, without Snakemake."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from twinsim.cache.shelf import Shelf
from twinsim.config import from_values
from twinsim.config.simdesign import is_script
from twinsim.engine import Finished, Shard
from twinsim.errors import InputError
from twinsim.processes import all_cores
from twinsim.results.collecting import Summarized, kept_replicates
from twinsim.results.schema import Results
from twinsim.study.definition import Study
from twinsim.study.source import Source
from twinsim.study.unused import unused_names
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


def run(
    study: Study | str | Path | None = None,
    grid: Mapping[str, Any] | None = None,
    reps: int | None = None,
    *,
    name: str | None = None,
    seed: int = 1,
    cores: int | None = None,
    store: str | Path | None = None,
    r_python: str | None = None,
    **config: Any,
) -> Results:
    """Run a study and return its tables as data frames: `.summary`, `.replicates` and so on.

    `study` is a `Study`, or the path of a Python file, an R file or a SimDesign script.
    `reps` is 1,000 by default. Further keywords are the keys of a
    study in the config, such as `r="study.R"` or `params={...}`. With the same `name` (by default
    the file's) and `seed`, the tables are those of the workflow. `store` is a folder in which to
    keep results, so that later calls compute only what has changed.
    """
    given_keys = {"grid": grid, "reps": reps}
    config |= {key: value for key, value in given_keys.items() if value is not None}
    if isinstance(study, str | Path) and not grid and is_script(Path(study)):
        study, config["simdesign"] = None, study
    if isinstance(study, Study):
        name = name or "study"
    elif study is None and config.get("simdesign"):
        name = name or Path(config["simdesign"]).stem
    elif isinstance(study, str | Path) and Path(study).suffix.lower() in (".py", ".r"):
        config["r" if Path(study).suffix.lower() == ".r" else "python"] = study
        name = name or Path(study).stem
    else:
        raise InputError(f"`study` must be a Study or a .py or .R file, not {study!r}.")
    settings = from_values({"seed": seed, "r_python": r_python}, name, config)
    folder = Path(store or tempfile.mkdtemp(prefix="twinsim-")).expanduser().absolute()
    given = study if isinstance(study, Study) else None
    source = Source.of(settings, name, Shelf.made(folder / name), os.getcwd(), given)
    if not store:
        weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    return _results(OpenStudy(source, cores or all_cores()), quiet=not store)


def _simulate(study: OpenStudy, quiet: bool) -> tuple[list[list[Finished]], Summarized]:
    study.start_workers()
    stages.check(study)
    for remark in unused_names(study.twins):
        warnings.warn(remark, stacklevel=5)
    for language in study.twins.languages:
        stages.simulate(study, language, Shard(), quiet)
    # Held here, since a later call may overwrite the store before every table has been used.
    scenarios = list(study.finished(prune=True))
    return scenarios, stages.summarize(study, scenarios.copy, is_stored=not quiet)


def _results(study: OpenStudy, quiet: bool) -> Results:
    # A top level's `np.seterr` then holds for all of the study's work, and not for the caller's.
    context = copy_context()

    def in_study(work: Callable[..., T], *arguments: Any) -> T:
        with study, threadpool_limits(1):
            return context.run(work, study, *arguments)

    scenarios, summarized = in_study(_simulate, quiet)

    def replicates() -> "pd.DataFrame":
        from twinsim.results.frames import from_batches

        table, blocks = kept_replicates(study.config, summarized, scenarios)
        return from_batches(table.batches(blocks))

    @cache
    def routines() -> stages.Routines | None:
        return in_study(stages.run_routines) if study.config.routines else None

    def checked() -> stages.Checked:
        return in_study(stages.crosscheck, scenarios.copy, summarized, routines())

    return stages.as_results(summarized, replicates, routines, checked)
