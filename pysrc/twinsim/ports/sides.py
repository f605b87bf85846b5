"""From a request to its two sides, each called once to see that it takes its arguments."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from twinsim.errors import CodeError, InputError, nearest
from twinsim.names import python_name
from twinsim.ports.arguments.data import Computed, Formula, as_data, holds_columns
from twinsim.ports.arguments.text import as_text
from twinsim.ports.explain.causes import frame_advice
from twinsim.ports.failures import NeedsOptions
from twinsim.ports.limits import PortFailure, PortTimeout, in_python
from twinsim.ports.original.cases import Case, refused
from twinsim.ports.original.interface import Profile
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.original.r_sources import LoadedSource
from twinsim.ports.request import TIME_LIMIT, Request
from twinsim.ports.run import port_sources
from twinsim.ports.run.port import Port
from twinsim.ports.run.signature import bind_arguments
from twinsim.ports.values.trees import are_same
from twinsim.r.session import RCrash

_USUAL_IMPORTS = {
    **{name: f"scipy.{name}" for name in ("stats", "special", "optimize", "integrate", "linalg")},
    **{"sm": "statsmodels.api as sm", "smf": "statsmodels.formula.api as smf"},
    **{"scipy": "scipy", "math": "math"},
}


def r_function(wanted: str, defined: Mapping[str, Any], home: str) -> str:
    """The R spelling of a function that may be named in either language's spelling."""
    for name in (wanted, *defined):
        if name in defined and python_name(name) == python_name(wanted):
            return name
    raise InputError(f"{home} defines no function `{wanted}`. {nearest(wanted, defined)}")


class PythonSide:
    """The port's file or module, loaded on first need."""

    def __init__(self, request: Request) -> None:
        self._request = request
        named = None if callable(request.python) else request.python
        self.source = port_sources.PythonSource.named(named)

    @cached_property
    def names(self) -> dict[str, Any]:
        request = self._request
        if callable(request.python):
            return getattr(request.python, "__globals__", {})
        if request.vars:
            return {}
        limit = request.time_limit and max(request.time_limit, TIME_LIMIT)
        with in_python(f"Loading {self.source.label}", limit):
            return self.source.load()

    def for_request(self, request: Request) -> "PythonSide":
        """Return the same port, loaded only once, under other options."""
        other = PythonSide(request)
        if request.vars == self._request.vars:
            vars(other)["names"] = self.names
        return other

    def evaluate(self, name: str, code: str) -> Any:
        space = port_sources.with_imports(self.names, self._request.imports, code)
        with in_python(f"The value of `{name}`, {code},", self._request.time_limit):
            return eval(code, space)

    def choose(self, defined: Mapping[str, Any]) -> str:
        """Which of the functions that R's file defines is to be checked."""
        request, source = self._request, self._request.r_source()
        home = source.path.resolve().name if source.path else ""
        if wanted := source.function or request.function:
            return r_function(wanted, defined, home)
        ports: Any = self.names if request.has_port else map(python_name, defined)
        if callable(request.python) or self.source.function:
            ports = [self.source.function or getattr(request.python, "__name__", "")]
        ports = set(ports)
        shared = [name for name in defined if self.in_python(name) in ports]
        if len(shared) == 1 or (not shared and len(defined) == 1):
            return [*shared, *defined][0]
        choices = f" Both define: {', '.join(shared)}." if shared and request.has_port else ""
        scripts = "" if defined else " It defines none; to compare two scripts, use --vars."
        raise InputError(
            f"Say which function of {home} to check, with --function.{choices}{scripts}"
        )

    def in_python(self, r_name: str) -> str:
        return self._request.rename.get(r_name) or python_name(r_name)

    def port(self, profile: Profile, args: Mapping[str, Any]) -> Port:
        request = self._request
        own = {
            name: self.evaluate(name, value) if isinstance(value, str) else value
            for name, value in request.py_args.items()
        }
        function, where = self.function(profile, [*args, *own])
        binding = bind_arguments(function, {**args, **own}, request.rename, where)
        return Port(function, where, binding, args, request.time_limit, own)

    def accepting(self, port: Port) -> Port:
        """Return the port with the reading of its arguments on which its first call succeeds."""
        try:
            return _accepting(port, self.names)
        except PortFailure as failure:
            name = getattr(failure.__cause__, "name", None)
            is_unknown = self._request.py_expr and isinstance(failure.__cause__, NameError)
            if is_unknown and name in _USUAL_IMPORTS:
                raise NeedsOptions(str(failure), {"imports": (_USUAL_IMPORTS[name],)}) from None
            raise

    def function(self, profile: Profile, given: list[str]) -> tuple[Callable[..., Any], str]:
        """The port, and how messages name it."""
        request, source, r_name = self._request, self.source, profile.name
        if callable(request.python) and not request.py_expr:
            return request.python, f"The Python port of `{r_name}`"
        if request.vars:
            if not source.path:
                raise InputError("--vars compares two whole scripts. Name a Python file.")
            variables = {name: self.in_python(name) for name in request.vars}
            return port_sources.from_script(source.path, variables), source.label
        if text := request.py_expr:
            space = port_sources.with_imports(self.names, request.imports, text)
            arguments = map(self.in_python, given)
            return port_sources.from_expression(text, arguments, space), f"`{text}`"
        wanted = source.function or (request.r_expr and request.function) or self.in_python(r_name)
        if not (source.function or request.function or wanted.isidentifier() or profile.package):
            wanted = self._only_function()
        found = port_sources.find_function(self.names, wanted, source)
        return found, f"`{wanted}` in {source.label}"

    def _only_function(self) -> str:
        own = [x for x, f in self.names.items() if getattr(f, "__globals__", None) is self.names]
        if len(own := [name for name in own if not name.startswith("_")]) != 1:
            raise InputError(f"Say which function to check, as in {self.source.label}:NAME.")
        return own[0]


def _accepting(port: Port, names: Mapping[str, Any]) -> Port:
    """The port, with the reading of its arguments on which its first call succeeds."""
    try:
        value, usage = port.run(0)
    except PortFailure as failure:
        if isinstance(failure, PortTimeout):
            raise
        for other in _other_readings(port, names):
            if _succeeds(other):
                return other
        advice = _advice_on_generator(port, failure) or _advice_on_types(port)
        raise PortFailure(f"{failure}{advice}") from failure.__cause__
    if port.binding.generator_is_optional and usage.all_recorded:
        # It drew nothing. If the generator changed its result all the same, it was mistaken for
        # something else, such as a flag.
        with suppress(CodeError):
            plain = port.without_generator()
            if not are_same(value, plain.run(0)[0]):
                return plain
    return port


def _advice_on_generator(port: Port, failure: PortFailure) -> str:
    name = port.binding.generator
    if not name or "Generator" not in str(failure).rpartition("\n")[2]:
        return ""
    return (
        f"\n`{name}` was given a NumPy Generator. If it stands for something else, give its value "
        f"with --args {name}=VALUE or --py-arg {name}=CODE."
    )


def _succeeds(port: Port) -> bool:
    try:
        port.run(0)
    except CodeError:
        return False
    return True


def _other_readings(port: Port, names: Mapping[str, Any]) -> Iterator[Port]:
    """`random_state` may want a seed, `rng` may be no generator, and a word may name a function."""
    if port.binding.generator == "random_state":
        yield replace(port, binding=replace(port.binding, generator=None, seed="random_state"))
    if port.binding.generator_is_optional:
        yield port.without_generator()
    words = {name: python_name(x) for name, x in port.args.items() if isinstance(x, str)}
    found = {name: names.get(word) or vars(np).get(word) for name, word in words.items()}
    functions = {name: x for name, x in found.items() if callable(x) and name not in port.own_args}
    for chosen in _one_then_all(functions):
        yield replace(port, own_args={**port.own_args, **chosen})


def _one_then_all(found: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [*({name: x} for name, x in found.items()), *([dict(found)] * (len(found) > 1))]


def with_other_types(port: Port) -> Port | None:
    """Return the port on the same values in types that it accepts, if there are any.

    R cannot tell a number from a vector of one, and its authors write 2 where they mean an integer.
    """
    args = {name: x for name, x in port.args.items() if not isinstance(x, bool | Formula)}
    vectors = {k: as_data([x]) for k, x in args.items() if isinstance(x, int | float | str)}
    sets = (itertools.combinations(vectors, size) for size in range(1, len(vectors) + 1))
    wrapped = ({k: vectors[k] for k in names} for names in itertools.chain.from_iterable(sets))
    arrays = {name: x for name, x in args.items() if isinstance(x, np.ndarray)}
    singles = {name: x.item() for name, x in arrays.items() if x.shape == (1,)}
    readings = [*itertools.islice(wrapped, 30), *_one_then_all(singles)]
    readings += _one_then_all(_as_integers(port.args))
    others = (port.with_args({**port.args, **chosen}) for chosen in readings)
    return next(filter(_succeeds, others), None)


def _as_integers(args: Mapping[str, Any]) -> dict[str, np.ndarray]:
    arrays = {k: x for k, x in args.items() if isinstance(x, np.ndarray) and x.dtype == float}
    exact = {name: x for name, x in arrays.items() if (abs(x) < 2**53).all()}
    return {name: x.astype(int) for name, x in exact.items() if not (x % 1).any()}


def _advice_on_types(port: Port) -> str:
    for chosen in _one_then_all(_as_integers(port.args)):
        if _succeeds(port.with_args({**port.args, **chosen})):
            typed = (f"'{name}={_brief(as_text(value))}'" for name, value in chosen.items())
            return (
                "\nA list of numbers arrives as floats, and the port needs integers. "
                f"Give them as --args {' '.join(typed)}, or from Python as an integer array."
            )
    return _advice_on_frames(port.args)


def _brief(text: str | None) -> str:
    return text if text and len(text) < 200 else "int:[...]"


def _advice_on_frames(args: Mapping[str, Any]) -> str:
    names = [name for name, value in args.items() if holds_columns(value)]
    return f"\n{frame_advice(names[0])}." if names else ""


def with_functions_apart(request: Request) -> Request:
    """A Python function among the arguments stands for R's function of the same name."""
    functions = {name: value for name, value in request.args.items() if callable(value)}
    in_r = {k: getattr(x, "__name__", "") for k, x in functions.items() if k not in request.r_args}
    for name, function_name in in_r.items():
        if not function_name.isidentifier():
            raise InputError(
                f"`{name}` is a function with no name. Give R's as r_args={{'{name}': ...}}."
            )
    return replace(
        request,
        args={name: value for name, value in request.args.items() if name not in functions},
        r_args=request.r_args if request.is_recorded else {**in_r, **request.r_args},
        py_args={**functions, **request.py_args},
    )


def argument_values(
    args: Mapping[str, Any], python: PythonSide, loaded: LoadedSource | None
) -> dict[str, Any]:
    """Return the arguments as the port gets them, with any code among them evaluated."""
    values = {}
    for name, value in args.items():
        if not isinstance(value, Computed):
            values[name] = as_data(value)
        elif value.language == "py":
            values[name] = as_data(python.evaluate(name, value.code))
        elif loaded:
            values[name] = loaded.evaluate(name, value.code)
        else:
            raise InputError(f"`{name}` is R code, and there is no R. Leave it to the recording.")
    return values


def live_original(loaded: LoadedSource, args: Mapping[str, Any], request: Request) -> LiveOriginal:
    """If R refuses a string, it may have been meant as a formula or as the name of a function."""
    try:
        return LiveOriginal(loaded, args, request.r_args, request.seed)
    except CodeError as error:
        if isinstance(error, RCrash):
            raise
        texts = {k: x for k, x in args.items() if isinstance(x, str) and k not in request.r_args}
        found = {name: loaded.call("as_code", text) for name, text in texts.items()}
        for chosen in _one_then_all({name: code for name, code in found.items() if code}):
            with suppress(CodeError):
                return LiveOriginal(loaded, args, {**request.r_args, **chosen}, request.seed)
        raise CodeError(f"{error}{_advice_on_frames(args)}") from None


def given_case(loaded: LoadedSource, args: Mapping[str, Any], request: Request) -> Case:
    """With `rejects`, an error of R's on the given arguments is the answer that is compared."""
    try:
        return Case(args, live_original(loaded, args, request))
    except CodeError as error:
        is_answer = request.rejects and not request.explore
        if is_answer and (case := refused(args, error, loaded)).refusal:
            return case
        raise
