"""The pool whose workers each load a study for themselves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from twinsim.cache.watch import Watch
from twinsim.processes.pickling import dumps
from twinsim.processes.pool import Pool
from twinsim.r.session import RSession
from twinsim.study.binding import Twins
from twinsim.study.code import Code
from twinsim.study.script import pickled
from twinsim.study.source import Source


def load(source: Source) -> Twins:
    watch = source.watch()
    if source.script:
        source.script.unpack()
    return Twins(Code(source, RSession(source.r_spec), watch, source.store))


def for_workers(source: Source) -> bytes:
    """Return the pickle from which a worker loads the study."""
    if not source.study:
        return dumps(partial(load, source))
    return pickled(partial(load, replace(source, study=source.study.without_presentation())))


def pool_for(source: Source, cores: int, watch: Watch, here: Callable[[], Twins]) -> Pool[Twins]:
    """A study object that was not packed for workers runs in this process, as `here` gives it."""
    if source.study and not source.script:
        return Pool(here, 0)
    time_limit = source.config.time_limit
    return Pool(for_workers(source), cores, time_limit, watch.take, source.base, [__name__])
