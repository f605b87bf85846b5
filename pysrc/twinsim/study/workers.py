"""The pool whose workers each load a study for themselves."""

import pickle
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np

from twinsim.cache.fingerprints import texts_in
from twinsim.cache.watch import Watch
from twinsim.engine.functions import from_python
from twinsim.owners import is_users_module
from twinsim.processes.pickling import dumps
from twinsim.processes.pool import Pool
from twinsim.r.session import RSession
from twinsim.study.binding import Twins
from twinsim.study.code import Code
from twinsim.study.source import Source


def load(source: Source) -> Twins:
    return Twins(Code(source, RSession(source.r_spec), Watch(source.surroundings())))


def pool_for(source: Source, cores: int, watch: Watch, here: Any) -> Pool[Twins]:
    """A script's study on one core runs in the script's process, where `here` gives it."""
    time_limit = source.config.time_limit
    settings = cores, time_limit, watch.take, source.base, [__name__]
    if not source.study:
        return Pool(dumps(partial(load, source)), *settings)
    if cores > 1 or time_limit:
        try:
            sent = _with_its_script(source, watch)
            pickle.loads(sent)
            return Pool(sent, *settings)
        except Exception as error:  # such as an open file that a function uses
            print(
                f"twinsim: a worker cannot load the study: {error}. It runs in this process alone, "
                "so with at least a core fewer, and with no time limit.",
                file=sys.stderr,
            )
    return Pool(here, 0)


def _with_its_script(source: Source, watch: Watch) -> bytes:
    """A pickle takes along the globals that a function names, but not those that a formula does."""
    assert source.study
    given = source.config.model_dump(include={"grid", "rows", "params", "methods"})
    texts, reached = frozenset(texts_in(given)), []
    for function, _ in (source.study.roles | source.study.methods).values():
        space = getattr(function, "__globals__", {})
        found = from_python(function).fingerprint(texts, watch).globals
        reached.append((function, {name: space[name] for home, name in found if home is space}))
    own = [name for name, module in list(sys.modules.items()) if is_users_module(module)]
    settings = warnings.filters, np.geterr()
    return dumps(partial(_load_sent, source, reached, *settings), *own)


def _load_sent(source: Source, reached: Any, filters: Any, errors: Any) -> Twins:
    for function, values in reached:
        getattr(function, "__globals__", {}).update(values)
    warnings.filters[:] = filters  # type: ignore[index]
    np.seterr(**errors)
    return load(source)
