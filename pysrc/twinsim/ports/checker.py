"""Checking a Python port against an unmodified R function."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from twinsim.compare.equality import TOLERANCE
from twinsim.errors import InputError, nearest
from twinsim.names import python_name
from twinsim.ports import sides
from twinsim.ports.deciding import Judge
from twinsim.ports.explore.explorer import Domain, Explorer, RecordedDomain, varied_names
from twinsim.ports.judge.trials import Trials
from twinsim.ports.original.interface import Original
from twinsim.ports.original.r_sources import LoadedSource
from twinsim.ports.record import recorder, storage
from twinsim.ports.record.recording import Recording
from twinsim.ports.reproducing import as_test, command_for
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.ports.seeds import derived_seed
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import WHOLE_RESULT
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


def run_check(request: Request, session: RSession | None, on_call: OnCall = None) -> PortCheck:
    request = sides.with_functions_apart(request)
    python = sides.PythonSide(request)
    if request.is_recorded:
        recording = Recording.read(Path(request.r or ""))
        return _finished(_against_recording(recording, request, python, on_call), request)
    with ExitStack() as stack:
        session = session or stack.enter_context(RSession(request.r_spec()))
        session.start()
        python.names  # noqa: B018 (the port is imported while R starts)
        files = stack.enter_context(recorder.files_read_by_r(session)) if request.record else set()
        source, names = request.r_source(), {**request.args, **request.r_args}
        seed = derived_seed(request.seed, "load")
        loaded = LoadedSource(session, source, python.choose, names, seed, request.time_limit)
        stack.enter_context(closing(loaded))
        args = sides.argument_values(request.args, python, loaded)
        # Slips that should not wait for R's calls.
        if request.has_port:
            python.function(loaded.profile.name, [*args, *request.py_args])
        if request.explore:
            varied_names(args, request.fixed)
        original = sides.live_original(loaded, args, request)
        if request.record:
            remark = recorder.record(original, request, Path(request.record), files)
        if request.has_port:
            domain = None
            if request.explore:
                domain = Domain(original, request.seed, request.fixed, request.without)
            result = _judged(original, domain, request, python, on_call)
        else:
            name = original.profile.name
            result = PortCheck("not checked", "same_draws", "No port was named.", function=name)
    if request.record:
        result = replace(result, remarks=(*result.remarks, remark))
    if source.path and not (source.function or source.expression or source.variables):
        request = replace(request, function=loaded.name)
    named = source.packages()
    typed = {os.path.abspath(os.path.expanduser(name)): name for name in request.r_packages}
    packages = tuple(typed.get(name, name) for name in session.spec.packages if name not in named)
    return _finished(result, replace(request, r_packages=packages, r_python=session.spec.python))


def _finished(result: PortCheck, request: Request) -> PortCheck:
    example = result.counterexample
    test = as_test(request, example, result.function) if example else ""
    command = command_for(request)
    return replace(result, command=command, test=test, exact=request.exact).with_whole_note()


def _against_recording(
    recording: Recording, request: Request, python: sides.PythonSide, on_call: OnCall
) -> PortCheck:
    remark = recording.freshness()
    original, *others = recording.originals()
    explored, name = recording.content["explored"], original.profile.name
    for key, value in sides.argument_values(request.args, python, None).items():
        held = {python_name(k): x for k, x in original.args.items()}.get(python_name(key), ...)
        if held is ... or not _is_same_argument(held, value):
            raise InputError(
                f"{recording.path} was recorded with another `{key}`. Leave out the arguments, "
                "which it holds, or make another recording."
            )
    if request.function and python_name(request.function) != python_name(name):
        raise InputError(
            f"{recording.path} is a recording of `{name}`, not of `{request.function}`."
        )
    if (request.explore and not explored) or request.without or request.fixed:
        raise InputError(f"{recording.path} holds no such inputs. Record it again with --explore.")
    if original.is_random and (request.calls or 0) > original.last_with_draws:
        raise InputError(
            f"{recording.path} holds {original.last_with_draws} calls, not {request.calls}."
        )
    request = request.with_defaults(recording.content["options"])
    request = replace(request, vars=recording.content["variables"])
    domain = RecordedDomain(others, **explored) if explored else None
    result = _judged(original, domain, request, sides.PythonSide(request), on_call)
    return replace(result, remarks=(*result.remarks, remark))


def _is_same_argument(recorded: Any, given: Any) -> bool:
    if isinstance(recorded, str) and isinstance(given, str):
        return recorded == given  # One of them may have been read as a formula.
    return storage.from_value(recorded) == storage.from_value(given)


def _judged(
    original: Original,
    domain: Domain | RecordedDomain | None,
    request: Request,
    python: sides.PythonSide,
    on_call: OnCall,
) -> PortCheck:
    name = original.profile.name
    port = python.port(name, original.args)
    tolerance = TOLERANCE if request.tolerance is None else request.tolerance
    alpha = request.alpha / 2 if domain else request.alpha
    # Threads change the last bits of results.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        trials = Trials(original, port, request.selection(), request.seed, tolerance, on_call)
        trials = _with_known_names(trials)
        result = Judge(trials, alpha, request.calls).decide()
        if domain:
            result = Explorer(trials, result, alpha).explore(domain)
    return replace(result, function=name)


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small check, and only an import adds one."""
    return ThreadpoolController()


def _with_known_names(trials: Trials) -> Trials:
    """A mistyped name would choose nothing. The function's own name stands for its whole result."""
    selection = trials.selection
    if not selection.names:
        return trials
    r, python = trials.original.run(0, "sites").value, trials.port_value(0, None)
    paths = Lineup(r, python, selection).paths
    whole = {}
    for name in selection.names:
        if not any(selection.picking((name,), path) for path in paths) and name != WHOLE_RESULT:
            if python_name(name) not in (python_name(trials.original.profile.name), "value"):
                known = [path or WHOLE_RESULT for path in paths]
                raise InputError(f"There is no output `{name}`. {nearest(name, known)}")
            whole[name] = WHOLE_RESULT
    signless = tuple(whole.get(name, name) for name in selection.up_to_sign)
    return replace(trials, selection=replace(selection, up_to_sign=signless))
