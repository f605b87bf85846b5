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
    cran: str | None = None,
    assume_unchanged: bool = False,
    **config: Any,
) -> Results:
    """Run a study, and return its tables as data frames.

    With the same `name` and `seed`, the tables are those that `twinsim run` writes.

    Args:
        study: A `Study`, or the path of a Python file, an R file or a SimDesign script. For
            any other script, leave it out and give `script="run.R"`.
        grid: The values of each name, such as `{"n": [10, 20]}`. Every combination is a scenario.
        reps: The replicates per scenario, by default 1,000.
        name: The study's name, on which its random numbers depend. By default it is the file's
            name without its ending, or "study" for a `Study`.
        seed: The number from which every stream of random numbers derives.
        cores: The most cores to use, by default all. The results do not depend on it.
        store: A folder in which to keep results, so that later calls compute only what has changed.
        r_python: A Python with rpy2, to use your own R in place of the one that twinsim installs.
        cran: A CRAN-like repository, for R packages that conda-forge lacks. By default it is CRAN.
        assume_unchanged: Whether to keep the `store`'s results despite any edit to the code or its
            files since the last run. A spot check must still agree with them.
        **config: Any other keys of a study in the config, such as `r="study.R"` or `params={...}`.

    Returns:
        `Results`, with the tables `summary`, `replicates`, `messages`, `crosscheck`, `routines` and
        `solved`. The checks against R and theory are run when `crosscheck` is first used.

    Raises:
        InputError: If an argument or a key is wrong, or a function asks for an unknown name.
        CodeError: If the study's code fails to load, or a method fails in every replicate tried.

    Examples:
        The mean of `n` standard normal values has a mean squared error of 1 / n.

        >>> import twinsim
        >>> study = twinsim.Study("The sample mean")
        >>> @study.data
        ... def draw(rng, n):
        ...     return rng.normal(size=n)
        >>> @study.estimand
        ... def truth():
        ...     return 0
        >>> @study.method
        ... def mean(data):
        ...     return data.mean()
        >>> results = twinsim.run(study, {"n": [2, 10]}, reps=4000, cores=1)
        >>> mse = results.summary.query("measure == 'mse'")
        >>> mse[["n", "value"]].round(1).to_dict("list")
        {'n': [2, 10], 'value': [0.5, 0.1]}
    """
    if grid is not None:
        config["grid"] = grid
    if reps is not None:
        config["reps"] = reps
    if isinstance(study, Study):
        study_object = study
        name = name or "study"
    else:
        study_object = None
        key, file = _file_of(study, config)
        config[key] = file
        name = name or Path(file).stem
    settings = from_values({"seed": seed, "r_python": r_python, "cran": cran}, name, config)
    opened_store = _open_store(store, name, assume_unchanged)
    source = Source.of(settings, name, opened_store, os.getcwd(), study_object)
    return _run_source(source, cores or all_cores())


def _file_of(study: Any, config: Mapping[str, Any]) -> tuple[str, str | Path]:
    """Return the key of the config that is to name the study's file, and that file."""
    for key in ("script", "simdesign"):
        if study is None and config.get(key):
            return key, config[key]
    if isinstance(study, str | Path):
        if not config.get("grid") and is_script(Path(study)):
            return "simdesign", study
        if language := {".py": "python", ".r": "r"}.get(Path(study).suffix.lower()):
            return language, study
    raise InputError(f"`study` must be a Study or a .py or .R file, not {study!r}.")


def _open_store(folder: str | Path | None, study: str, assume_unchanged: bool) -> Store:
    if folder:
        studys_folder = Path(folder).expanduser().absolute() / study
        return Store(studys_folder, assume_unchanged=assume_unchanged)
    if assume_unchanged:
        raise InputError("`assume_unchanged` keeps stored results, so it needs a `store`.")
    return _scratch_store()


def _run_source(source: Source, cores: int) -> Results:
    """Run a study. Start again whenever it asks a worker for a global that was not sent there."""
    further_globals: list[Name] = []
    while True:
        try:
            packed = _packed(source, cores, further_globals)
            return _results(OpenStudy(packed, cores, in_users_process=True, simulates="python"))
        except UnsentError as error:
            if error.name in further_globals:
                raise
            further_globals.append(error.name)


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
    needs_workers = cores > 1 or source.config.time_limit or source.store.lasts
    if not source.study or not needs_workers:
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
    """Return each scenario's results in each language, and their summary."""
    study.start_workers()
    stages.check(study)
    for remark in unused_names(study.twins):
        warnings.warn(remark, stacklevel=6)  # This names the line that called `run`.
    for line in stages.fits_left_to_r(study):
        print(line, file=sys.stderr)
    for language in study.twins.languages:
        stages.simulate(study, language, Shard(), quiet=not study.source.store.lasts)
    # Held here, since a later call may overwrite the store before every table has been used.
    scenarios = list(study.finished(prune=True))
    return scenarios, stages.summarize(study, scenarios.copy, is_stored=study.source.store.lasts)


def _results(study: OpenStudy) -> Results:
    """Simulate at once, and leave the routines and the cross-check until they are asked for."""
    # A top level's `np.seterr` then holds for all of the study's work, and not for the caller's.
    context = copy_context()

    def in_study(work: Callable[..., T], *arguments: Any) -> T:
        folder = study.source.store.folder
        mark_as_store(folder)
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
