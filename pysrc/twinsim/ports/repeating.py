"""Calling an R function and its twin many times, each call on random numbers of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from twinsim.compare.equality import TOLERANCE
from twinsim.ports.judge.trials import Trials
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.original.r_sources import LoadedSource, RSource
from twinsim.ports.run.port import Port
from twinsim.ports.run.signature import Binding
from twinsim.ports.values.pairs import Selection
from twinsim.r.session import RSession

# From a Python function of no arguments, and the arguments for R.
MakeTrials = Callable[[Callable[[], Any], Mapping[str, Any]], Trials]


@contextmanager
def repeating(session: RSession, r_file: Path, function: str, seed: int) -> Iterator[MakeTrials]:
    """Load an R function, and yield a maker of its trials against a Python function.

    In `trials.run(index, None)`, a seed that either function sets for itself is replaced by one
    that varies with the index. So the calls show how far each side's result depends on chance.
    """
    loaded = LoadedSource(session, RSource(r_file), lambda _: function, (), seed, None)

    def make(python: Callable[[], Any], args: Mapping[str, Any]) -> Trials:
        port = Port(python, f"Python's `{function}`", Binding({}), {}, None)
        return Trials(LiveOriginal(loaded, args, {}, seed), port, Selection(), seed, TOLERANCE)

    with closing(loaded):
        yield make
