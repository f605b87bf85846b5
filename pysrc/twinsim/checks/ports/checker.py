"""Checking a Python port against an unmodified R function."""

import inspect
import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from twinsim.checks.compare import TOLERANCE
from twinsim.checks.ports.result import PortCheck
from twinsim.checks.ports.sides import Original, Port, in_python, in_r, r_function
from twinsim.checks.ports.trials import Trials, derived_seed
from twinsim.checks.ports.verdicts import Judge
from twinsim.checks.verdict import FEWEST
from twinsim.errors import InputError, nearest
from twinsim.names import python_name
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession
from twinsim.study.loading import load_module

TIME_LIMIT = 30.0


def check(
    r_file: Path | str,
    python: Path | str | Callable[..., Any],
    function: str | None = None,
    args: Mapping[str, Any] | None = None,
    *,
    seed: int = 1,
    tolerance: float = TOLERANCE,
    alpha: float = 1e-3,
    calls: int | None = None,
    time_limit: float | None = TIME_LIMIT,
    r_packages: Iterable[str] = (),
    session: RSession | None = None,
    shown_as: tuple[str, str] | None = None,
    on_call: Callable[[], object] | None = None,
) -> PortCheck:
    """Compare `function` in an R file with its port: a Python file that defines it, or a callable.

    The port gets `args` and, if it has that argument, `rng`. `alpha` is the chance of a false
    `differs` from the statistical tests. `calls` sets how many calls are compared, and
    `time_limit` the seconds that one may take. `shown_as` names the R and the Python file in the
    command that reproduces the check. `on_call` is told of progress.
    """
    r_file, args = Path(r_file), dict(args or {})
    _validate(tolerance, alpha, calls, time_limit)
    with ExitStack() as stack:
        session = session or stack.enter_context(RSession(RSpec(tuple(r_packages))))
        session.start()
        ports = _ports(python, time_limit)
        stack.enter_context(threadpool_limits(1))  # Threads change the last bits of results.
        with _samplers_hooked(session, derived_seed(seed, "load")):
            with in_r(f"Loading {r_file.name}"):
                defined = stack.enter_context(session.loaded(r_file, time_limit))
            name = r_function(function or _only_shared(defined, ports, r_file), defined, r_file)
            original = Original(session, r_file, name, defined[name], args, time_limit)
            port = _port(python, ports, name, args, time_limit)
            result = Judge(Trials(original, port, seed, tolerance, on_call), alpha, calls).decide()
    options = {
        "--seed": (seed, 1),
        "--tolerance": (tolerance, TOLERANCE),
        "--alpha": (alpha, 1e-3),
        "--calls": (calls, None),
        "--time-limit": (time_limit or TIME_LIMIT, TIME_LIMIT),
        "--r-python": (session.spec.python, None),
    }
    words = ["twinsim", "check", *(shown_as or (_shown(r_file), _shown(python)))]
    words += ["--function", name, *(["--args"] if args else [])]
    words += [f"{key}={_as_json(value)}" for key, value in args.items()]
    words += [
        str(x) for flag, (value, usual) in options.items() if value != usual for x in (flag, value)
    ]
    words += [x for package in session.spec.packages for x in ("--r-package", package)]
    return replace(result, function=name, command=shlex.join(words))


def _validate(tolerance: float, alpha: float, calls: int | None, time_limit: float | None) -> None:
    if not 0 <= tolerance < 1:
        raise InputError(
            f"The tolerance is relative, from 0 to under 1, such as 1e-6; not {tolerance}."
        )
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, not {alpha}.")
    if calls is not None and not FEWEST <= calls <= 10_000:
        raise InputError(f"The number of calls must be from {FEWEST} to 10000, not {calls}.")
    if time_limit is not None and not 0 < time_limit < 1e8:
        raise InputError(f"The time limit must be a positive number of seconds, not {time_limit}.")


@contextmanager
def _samplers_hooked(session: RSession, seed: int) -> Iterator[None]:
    session.call("hook_samplers", seed)
    try:
        yield
    finally:
        if session.running:
            session.call("unhook_samplers")


def _ports(python: Any, time_limit: float | None) -> dict[str, Callable[..., Any]]:
    if callable(python):
        return {getattr(python, "__name__", "port"): python}
    path = Path(python)
    if path.suffix.lower() == ".r":
        raise InputError(f"{path} is an R file. Name the R file first, then the Python file.")
    with in_python(f"Loading {path.name}", time_limit and max(time_limit, TIME_LIMIT)):
        names = vars(load_module(path))
    return {name: x for name, x in names.items() if callable(x) and not name.startswith("__")}


def _only_shared(defined: Iterable[str], ports: Iterable[str], r_file: Path) -> str:
    shared = [name for name in defined if python_name(name) in ports]
    if len(shared) != 1:
        choices = f" Both define: {', '.join(shared)}." if shared else ""
        raise InputError(f"Say which function of {r_file.name} to check, with --function.{choices}")
    return shared[0]


def _port(
    python: Any,
    ports: dict[str, Callable[..., Any]],
    r_name: str,
    args: Mapping[str, Any],
    time_limit: float | None,
) -> Port:
    if callable(python):
        return Port(python, f"The Python port of `{r_name}`", args, time_limit)
    name, file = python_name(r_name), Path(python).name
    if name not in ports:
        raise InputError(f"{file} defines no function `{name}`. {nearest(name, ports)}")
    return Port(ports[name], f"`{name}` in {file}", args, time_limit)


def _shown(source: Any) -> str:
    """A file as the user named it, or relative to the working directory if it lies within."""
    if callable(source):
        code = getattr(inspect.unwrap(source), "__code__", None)
        source = code.co_filename if code else "port.py"
    path = Path(source)
    return os.fspath(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _as_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else f"<{type(item).__name__}>"

    return json.dumps(value, default=plain, ensure_ascii=False, separators=(",", ":"))
