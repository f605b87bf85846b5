"""The R original and the Python port, each ready to be called on a seed."""

import copy
import inspect
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from twinsim.checks.ports.arguments import for_python, for_r
from twinsim.checks.ports.generators import OtherGenerators
from twinsim.checks.ports.piles import Dealer, Site
from twinsim.checks.ports.recording import Recording
from twinsim.checks.ports.replaying import ReplayGenerator
from twinsim.errors import CodeError, InputError, blamed_on, nearest, their_traceback
from twinsim.names import python_name
from twinsim.r.session import RSession, RTimeout

Detail = Literal["nothing", "draws", "sites"]  # What R records.
_TOO_SLOW = "Look for an endless loop, use smaller arguments, or raise --time-limit."


def r_function(wanted: str, defined: Mapping[str, Any], path: Path) -> str:
    """The R spelling of a function that may be named in either language's spelling."""
    for name in (wanted, *defined):
        if name in defined and python_name(name) == python_name(wanted):
            return name
    raise InputError(f"{path.name} defines no function `{wanted}`. {nearest(wanted, defined)}")


@contextmanager
def in_r(what: str) -> Iterator[None]:
    try:
        yield
    except CodeError as error:
        advice = f"\n{_TOO_SLOW}" if isinstance(error, RTimeout) else ""
        if "there is no package called" in str(error):
            advice = "\nHave it installed with --r-package NAME, or `r_packages` in a config."
        raise type(error)(f"{what} failed in R:\n{error}{advice}") from None


class Original:
    """A function of an R file that `session` has loaded."""

    def __init__(
        self,
        session: RSession,
        path: Path,
        name: str,
        formals: Mapping[str, bool],
        args: Mapping[str, Any],
        time_limit: float | None,
    ) -> None:
        self._session, self._path, self._name, self._limit = (
            session,
            path.resolve(),
            name,
            time_limit,
        )
        self._where = f"`{name}` in {path.name}"
        self._args = for_r(args, formals, self._where)

    def defaults(self) -> dict[str, Any]:
        """The constant defaults of the arguments that were not given, under Python's names."""
        found = self._session.call("constant_defaults", str(self._path), self._name) or {}
        return {python_name(name): x for name, x in found.items() if name not in self._args}

    def run(self, seed: int, detail: Detail) -> tuple[Any, Recording]:
        request = str(self._path), self._name, self._args, seed, detail
        with in_r(self._where):
            reply = self._session.call("run_routine", *request, timeout=self._limit)
        return reply["value"], Recording() if detail == "nothing" else Recording.of(reply)


@dataclass
class Usage:
    """How one call of the port came by its random numbers."""

    sites: dict[int, Site] = field(default_factory=dict)
    unpaired: set[str] = field(default_factory=set)  # methods with no counterpart in R
    sources: set[str] = field(default_factory=set)  # generators other than the given one

    @property
    def asked(self) -> int:
        return sum(site.asked for site in self.sites.values())

    @property
    def found(self) -> int:
        return sum(site.found for site in self.sites.values())

    @property
    def requests(self) -> int:
        return sum(site.requests for site in self.sites.values())

    @property
    def all_recorded(self) -> bool:
        return self.asked == self.found and not self.unpaired and not self.sources


class Port:
    """A Python function. What it prints and its warnings are dropped, as R's are."""

    def __init__(
        self,
        function: Callable[..., Any],
        where: str,
        args: Mapping[str, Any],
        time_limit: float | None,
    ) -> None:
        self._function, self._where, self._limit = function, where, time_limit
        self.args, self._generator = for_python(args, function, where)
        self._others = OtherGenerators(function)
        self._sites: dict[Any, int] = {}

    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self._function).parameters.values()
        return {x.name: x.default for x in parameters if isinstance(x.default, float | int | str)}

    def run(
        self, seed: int, dealer: Dealer | None = None, changed: dict[str, Any] | None = None
    ) -> tuple[Any, Usage]:
        """Call it on R's draws, or with no dealer on a plain generator."""
        sequence = np.random.SeedSequence(seed)
        rng = (
            ReplayGenerator(sequence, dealer, self._sites)
            if dealer
            else np.random.default_rng(sequence)
        )
        # A port may change its arguments in place, which R never does.
        args = copy.deepcopy(self.args | (changed or {}))
        if self._generator:
            args[self._generator] = rng
        with self._others.seeded(seed) as sources, in_python(self._where, self._limit):
            value = self._function(**args)
        if dealer and isinstance(rng, ReplayGenerator):
            return value, Usage(dealer.sites, rng.unpaired(), sources)
        drew = rng.bit_generator.state != np.random.PCG64(seed).state or sequence.n_children_spawned
        return value, Usage(unpaired={"rng"} if drew else set(), sources=sources)


class _Overtime(BaseException):
    """Not an Exception, which a loop in the port might catch."""


@contextmanager
def in_python(what: str, limit: float | None) -> Iterator[None]:
    try:
        with (
            open(os.devnull, "w", encoding="utf-8") as nowhere,
            redirect_stdout(nowhere),
            warnings.catch_warnings(action="ignore"),
            blamed_on(what),
            _alarm(limit),
        ):
            yield
    except _Overtime as error:
        place = their_traceback(error).rpartition("\n")[0]
        raise CodeError(
            f"{what} was stopped at the time limit of {limit:g} s:\n{place}\n{_TOO_SLOW}"
        ) from None


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread gets signals.
        return

    def ring(*_: Any) -> None:
        raise _Overtime

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
