"""Running a study from a script or a notebook, without Snakemake."""

import os
import pickle
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextvars import copy_context
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from twinsim.cache.program import Name
from twinsim.cache.store import Store, mark_as_store
from twinsim.cache.watch import UnsentError
from twinsim.config import from_values
from twinsim.config.simdesign import is_script
from twinsim.engine import Finished, Shard
from twinsim.errors import InputError
from twinsim.files import locked
from twinsim.processes import all_cores
from twinsim.results.collecting import Summarized, kept_replicates
from twinsim.results.schema import Results
from twinsim.study import workers
from twinsim.study.definition import Study
from twinsim.study.script import Script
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
    assume_unchanged: bool = False,
    **config: Any,
) -> Results:
    """Run a study and return its tables as data frames: `.summary`, `.replicates` and so on.

    `study` is a `Study`, or the path of a Python file, an R file or a SimDesign script.
    `reps` is 1,000 by default. Further keywords are the keys of a
    study in the config, such as `r="study.R"` or `params={...}`. With the same `name` (by default
    the file's) and `seed`, the tables are those of the workflow. `store` is a folder in which to
    keep results, so that later calls compute only what has changed. With `assume_unchanged`, they
    are kept despite any edit to the code or its files since the last run, if a spot check agrees.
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
    if assume_unchanged and not store:
        raise InputError("`assume_unchanged` keeps stored results, so it needs a `store`.")
    folder = Path(store or "").expanduser().absolute() / name
    kept = Store(folder, assume_unchanged=assume_unchanged) if store else _scratch_store()
    given = study if isinstance(study, Study) else None
    source = Source.of(settings, name, kept, os.getcwd(), given)
    cores = cores or all_cores()
    further: list[Name] = []
    while True:
        try:
            return _results(
                OpenStudy(_packed(source, cores, further), cores, in_users_process=True)
            )
        except UnsentError as error:
            if error.name in further:
                raise
            further.append(error.name)


def _scratch_store() -> Store:
    """Return a store for one run alone, which is deleted once nothing refers to it."""
    store = Store(Path(tempfile.mkdtemp(prefix="twinsim-")), lasts=False)
    weakref.finalize(store, shutil.rmtree, store.folder, ignore_errors=True)
    return store


def _packed(source: Source, cores: int, further: list[Name]) -> Source:
    """Pack a study object for workers, if it needs any.

    With a store it does even on one core: in this process, a cache that is already filled or a
    setting of some library could reach the results, and no key would show it.
    """
    if not source.study or not (cores > 1 or source.config.time_limit or source.store.lasts):
        return source
    try:
        script = Script.of(source.study, source.config, further, source.surroundings().portable)
        packed = replace(source, script=script)
        pickle.loads(workers.for_workers(packed))
        return packed
    except Exception as error:  # such as an open file that a function uses
        print(
            f"twinsim: a worker cannot load the study: {error}. It runs in this process alone, "
            "so with at least a core fewer, with no time limit, and with no store.",
            file=sys.stderr,
        )
        return replace(source, store=_scratch_store())


def _simulate(study: OpenStudy) -> tuple[list[list[Finished]], Summarized]:
    study.start_workers()
    stages.check(study)
    for remark in unused_names(study.twins):
        warnings.warn(remark, stacklevel=5)
    for language in study.twins.languages:
        stages.simulate(study, language, Shard(), quiet=not study.source.store.lasts)
    # Held here, since a later call may overwrite the store before every table has been used.
    scenarios = list(study.finished(prune=True))
    return scenarios, stages.summarize(study, scenarios.copy, is_stored=study.source.store.lasts)


def _results(study: OpenStudy) -> Results:
    # A top level's `np.seterr` then holds for all of the study's work, and not for the caller's.
    context = copy_context()

    def in_study(work: Callable[..., T], *arguments: Any) -> T:
        mark_as_store(folder := study.source.store.folder)
        with locked(folder / "lock", "another run on this store to end."), study:
            with threadpool_limits(1):
                done = context.run(work, study, *arguments)
            study.watch.check_unchanged(with_code=False)
            return done

    scenarios, summarized = in_study(_simulate)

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
