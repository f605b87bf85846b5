"""Checking a Python port against an unmodified R function."""

import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from twinsim.errors import InputError, TwinsimError
from twinsim.names import python_name
from twinsim.ports import sides
from twinsim.ports.advising import needed_options, with_options
from twinsim.ports.arguments.data import Computed
from twinsim.ports.explore.domain import Domain, RSide
from twinsim.ports.failures import NeedsOptions
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.original.r_sources import LoadedSource
from twinsim.ports.record import recorder, storage
from twinsim.ports.record.recording import Recording
from twinsim.ports.reproducing import added_options, as_test, command_for
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.ports.seeds import derived_seed
from twinsim.ports.survey import Survey
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

OnCall = Callable[[], object] | None


def check(
    r_file: Path | str | None = None,
    python: Path | str | Callable[..., Any] | None = None,
    function: str | None = None,
    args: Mapping[str, Any] | None = None,
    *,
    session: RSession | None = None,
    on_call: OnCall = None,
    **options: Any,
) -> PortCheck:
    """Compare an R function with its Python port, and return the verdict with its evidence.

    Args:
        r_file: The original: an R file, `package::function`, a package's folder or a recording.
        python: The port: a callable, a file or `module:function`. If it has an argument `rng`, that
            gets a generator which hands back R's draws.
        function: The function's name, if the files define several.
        args: The arguments for both sides. A list of numbers becomes an array. A string is read as
            in `ports.yaml`, so `"r:mtcars"` is R's data frame and `"@d.csv"` is that file's.
        session: A running R to use. By default, one is started for this check.
        on_call: Called after each pair of calls, to show progress.
        **options: The options of `twinsim check`, such as `r_expr`, `py_expr`, `seed`,
            `tolerance`, `only` and `explore`.

    Returns:
        A `PortCheck`. A port that differs is a result, and no error.

    Raises:
        InputError: If a side, an argument or an option cannot be used.
        CodeError: If the R function or the port fails.

    Example:
        >>> from twinsim import check
        >>> port = lambda rng, n: rng.exponential(size=n).var(ddof=1)
        >>> check(r_expr="var(rexp(n))", python=port, args={"n": 5}).verdict
        'matches'
    """
    request = Request.from_python(r_file, python, function, args, options)
    return run_check(request, session, on_call)


def run_check(
    request: Request, session: RSession | None, on_call: OnCall = None, advises: bool = True
) -> PortCheck:
    """Carry out a request. If it `advises`, the note gives a command with the options it needs."""
    request = sides.with_functions_apart(request)
    with ExitStack() as stack:
        if not (session or request.is_recorded):
            session = stack.enter_context(RSession(request.r_spec()))
        try:
            return _checked(request, session, on_call, advises)
        except NeedsOptions as error:
            advice = _advice_on_error(request, error, session) if advises else ""
            raise InputError(f"{error}{advice}") from None


def _advice_on_error(request: Request, error: NeedsOptions, session: RSession | None) -> str:
    """Return a line with the command that gives a verdict, if the options lead to one."""
    options = error.options
    while (changed := with_options(request, options)) != request:
        request = replace(changed, record=None)
        try:
            result = _checked(request, session, None, advises=True)
        except NeedsOptions as further:
            options = further.options
        except TwinsimError:
            break
        else:
            command = result.suggested or result.command
            return f"\nThis gives a verdict: {command}" if command else ""
    return ""


def _checked(
    request: Request, session: RSession | None, on_call: OnCall, advises: bool
) -> PortCheck:
    if request.is_recorded or not session:
        recording = Recording.read(Path(request.r or ""))
        remarks = recording.freshness()
        python = sides.PythonSide(recording.with_defaults(request))
        side = _recorded_side(recording, request, python)
        python.function(side.profile, [*side.given[0].args, *request.py_args])
        result = _judged(side, request, python, recording.with_defaults, on_call, advises)
        return _finished(result, request, remarks)
    python = sides.PythonSide(request)
    with ExitStack() as stack:
        session.start()
        python.names  # noqa: B018 (the port is imported while R starts)
        files = stack.enter_context(recorder.files_read_by_r(session))
        source, names = request.r_source(), {**request.args, **request.r_args}
        seed = derived_seed(request.seed, "load")
        loaded = LoadedSource(session, source, python.choose, names, seed, request.time_limit)
        stack.enter_context(closing(loaded))
        side = _live_side(loaded, request, python)
        remarks = [recorder.record(side, loaded, request, files)] if request.record else []
        shown = _as_shown(request, loaded, files)
        if request.has_port:
            result = _judged(side, shown, python, lambda same: same, on_call, advises)
        else:
            name = side.profile.name
            result = PortCheck("not checked", "same_draws", "No port was named.", function=name)
    return _finished(result, shown, remarks)


def _live_side(loaded: LoadedSource, request: Request, python: sides.PythonSide) -> RSide:
    args = sides.argument_values(request.args, python, loaded)
    if request.has_port:  # This slip should not wait for R's calls.
        python.function(loaded.profile, [*args, *request.py_args])
    case, domain = sides.given_case(loaded, args, request), None
    if request.explore and isinstance(case.original, LiveOriginal):
        domain = Domain({0: case.original}, request.seed, request.fixed, request.without)
        domain.refuse_if_empty(request.fixed)
    return RSide(loaded.profile, [case], domain)


def _as_shown(request: Request, loaded: LoadedSource, files: Collection[Path]) -> Request:
    """Return the request with all that a command needs to repeat it in an R of its own."""
    source, spec = loaded.source, loaded.session.spec
    if source.path and not (source.function or source.expression or source.variables):
        request = replace(request, function=loaded.name)
    needed = _named_packages(request, spec, files) if request.is_listed else spec.packages
    typed = {os.path.abspath(os.path.expanduser(name)): name for name in request.r_packages}
    packages = tuple(typed.get(name, name) for name in needed if name not in source.packages())
    return replace(request, r_packages=packages, r_python=spec.python)


def _named_packages(request: Request, spec: RSpec, files: Collection[Path]) -> list[str]:
    """Return those of a list's packages whose names occur in the R code of this check."""
    texts = [request.r_expr, *request.r_args.values()]
    texts += [value.code for value in request.args.values() if isinstance(value, Computed)]
    scripts = (file for file in files if file.suffix.lower() == ".r" and file.is_file())
    texts += [file.read_text(encoding="utf-8", errors="replace") for file in scripts]
    words = set(re.findall(r"[A-Za-z][A-Za-z0-9.]*", " ".join(texts)))
    names = {str(package.folder): package.name for package in spec.local}
    return [package for package in spec.packages if names.get(package, package) in words]


def _recorded_side(recording: Recording, request: Request, python: sides.PythonSide) -> RSide:
    side = recording.r_side()
    first, name = side.given[0], side.profile.name
    for key, value in sides.argument_values(request.args, python, None).items():
        held = {python_name(k): x for k, x in first.args.items()}.get(python_name(key), ...)
        if held is ... or not _is_same_argument(held, value):
            raise InputError(
                f"{recording.path} was recorded with another `{key}`. Leave out the arguments, "
                "which it holds, or make another recording."
            )
    if request.function and python_name(request.function) != python_name(name):
        raise InputError(
            f"{recording.path} is a recording of `{name}`, not of `{request.function}`."
        )
    original = first.original
    if original and original.is_random and (request.calls or 0) > original.last_with_draws:
        raise InputError(
            f"{recording.path} holds {original.last_with_draws} calls, not {request.calls}."
        )
    return recording.narrowed(side, request)


def _is_same_argument(recorded: Any, given: Any) -> bool:
    if isinstance(recorded, str) and isinstance(given, str):
        return recorded == given  # One of them may have been read as a formula.
    return storage.from_value(recorded) == storage.from_value(given)


def _judged(
    side: RSide,
    request: Request,
    python: sides.PythonSide,
    with_defaults: Callable[[Request], Request],
    on_call: OnCall,
    advises: bool,
) -> PortCheck:
    def judge(asked: Request, explains: bool = False) -> PortCheck:
        whole = with_defaults(asked)
        return Survey(side, whole, python.for_request(whole), on_call, explains).result()

    python.names  # noqa: B018 (importing the port may start further pools of threads)
    # Threads change the last bits of results.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        result = judge(request, explains=True)
        found = needed_options(with_defaults(request), result, judge) if advises else None
    return _with_advice(result, with_defaults(request), *found) if found else result


def _with_advice(
    result: PortCheck, request: Request, better: Request, then: PortCheck
) -> PortCheck:
    """A wider tolerance, say, is recommended only if it is all that is still needed."""
    pairs_more = (better.shared, better.rename, better.only) != (
        request.shared,
        request.rename,
        request.only,
    )
    if then.verdict == "differs" and not pairs_more:
        return result
    command, options = command_for(replace(better, record=None)), added_options(request, better)
    advice = (
        f"With {options}, the verdict is {'still ' * (then.verdict == 'differs')}`{then.verdict}`"
    )
    advice += f": {command}" if command else "."
    return replace(result, remarks=(*result.remarks, advice), suggested=command)


def _finished(result: PortCheck, request: Request, remarks: list[str]) -> PortCheck:
    example = result.counterexample
    has_test = example is not None and not result.profile.package
    test = as_test(request, example, result.function) if has_test and example else ""
    result = replace(result, remarks=(*result.remarks, *remarks), test=test, exact=request.exact)
    return replace(result, command=command_for(request)).with_whole_note()


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small check, and only an import adds one."""
    return ThreadpoolController()
