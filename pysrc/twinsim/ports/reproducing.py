"""A check written out again: as the command that reproduces it, or as a test to paste."""

import inspect
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from twinsim.compare.equality import TOLERANCE
from twinsim.owners import is_users
from twinsim.ports.arguments.data import as_data, same
from twinsim.ports.arguments.text import as_json, as_python_argument, as_source, as_text
from twinsim.ports.request import FOR_COMMAND, Request
from twinsim.ports.run.port_sources import functions_at

_FLAGS = {
    "r_expr": "--r",
    "py_expr": "--py",
    "imports": "--import",
    "r_args": "--r-arg",
    "py_args": "--py-arg",
    "r_packages": "--r-package",
}
_REPEATED = "imports", "r_args", "py_args", "r_packages"  # These take one value each time.
_NOT_OPTIONS = "r", "python", "function", "args", "record", *FOR_COMMAND
_LONGEST_WORD = 100_000  # Linux refuses a longer one.


def command_for(request: Request) -> str:
    """Empty if the port or an argument exists only in the caller's memory."""
    sides, options = request.shown_as or _sides(request), _options(request)
    args = {name: request.typed.get(name) or _as_word(x) for name, x in request.args.items()}
    if None in (*sides, *args.values(), *options.get("py_args", {}).values()):
        return ""
    words = ["twinsim", "check", *map(str, sides)]
    words += ["--function", request.function] if request.function else []
    words += ["--args", *(f"{name}={text}" for name, text in args.items())] if args else []
    words += _as_words(options)
    return shlex.join(words) if max(map(len, words)) < _LONGEST_WORD else ""


def added_options(before: Request, after: Request) -> str:
    """Return the options that one request has beyond another, as they are typed."""
    old = _options(before)
    return shlex.join(_as_words({k: x for k, x in _options(after).items() if old.get(k) != x}))


def _as_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if isinstance(value, Mapping):
            value = tuple(f"{key}={item}" for key, item in value.items())
        if name in _REPEATED:
            words += [word for item in value for word in (flag, item)]
        elif isinstance(value, tuple):
            words += [flag, *value]
        else:
            words += [flag] if value is True else [flag, str(value)]
    return words


def _as_word(value: Any) -> str | None:
    """Spelling out a million numbers would take longer than their check, and serve nothing."""
    return None if getattr(value, "size", 0) > _LONGEST_WORD / 2 else as_text(value)


def as_test(request: Request, args: Mapping[str, Any], name: str) -> str:
    """A test of the port on `args`, for a file in the working folder."""
    sides = ["port" if x is None else as_source(x) for x in _sides(request)]
    sides = ["None", *sides] if not request.r and request.python is not None else sides
    options = {"function": request.function} if request.function and not request.is_recorded else {}
    left_out = "explore", "without", "fixed", "alpha"
    options |= {key: x for key, x in _options(request).items() if key not in left_out}
    lines = [*sides, *(f"{key}={as_source(value)}" for key, value in options.items())]
    if request.is_recorded:  # It holds the inputs, which cannot be changed.
        lines.append(f"# It fails on {_plain_source(args)}")
    else:
        lines.append(f"args={_plain_source(args)}")
    lines.insert(-1, "missing_ok=True")
    body = "".join(f"        {line},\n" for line in lines)
    modules = {"np": "numpy", "pd": "pandas"}
    imports = [f"import {x} as {alias}\n" for alias, x in modules.items() if f"{alias}." in body]
    names = "Formula, assert_port" if "Formula(" in body else "assert_port"
    label = name if name.replace(".", "_").isidentifier() else "port"
    return (
        f"{''.join(imports)}from twinsim.ports import {names}\n\n\n"
        f"def test_{label.replace('.', '_')}_against_r():\n    assert_port(\n{body}    )\n"
    )


def _plain_source(args: Mapping[str, Any]) -> str | None:
    """With lists wherever they stand for the very same arrays."""
    args = {name: as_python_argument(value) for name, value in args.items()}
    plain = {name: as_json(value) for name, value in args.items()}
    return as_source({k: plain[k] if same(as_data(plain[k]), x) else x for k, x in args.items()})


def _options(request: Request) -> dict[str, Any]:
    """Those that differ from their defaults."""
    options = {
        field.name: value
        for field in fields(request)
        if field.name not in _NOT_OPTIONS
        if (value := getattr(request, field.name)) not in (field.default, None, "", {})
    }
    if request.tolerance == TOLERANCE and not request.is_recorded:
        del options["tolerance"]
    if "r_packages" in options:
        options["r_packages"] = tuple(
            os.path.join(os.curdir, _shown(name)) if os.path.isabs(name) else os.fspath(name)
            for name in request.r_packages
        )
    if "py_args" in options:
        options["py_args"] = {k: _code_of(x, request) for k, x in request.py_args.items()}
    return options


def _code_of(value: Any, request: Request) -> str | None:
    if isinstance(value, str) or not callable(value):
        return value if isinstance(value, str) else as_source(value)
    name = getattr(value, "__name__", "")
    if getattr(request.python, "__globals__", {}).get(name) is value:
        return name
    return f"np.{name}" if getattr(sys.modules["numpy"], name, None) is value else None


def _sides(request: Request) -> list[str | None]:
    sides: list[str | None] = [_shown(request.r)] if request.r else []
    if callable(request.python):
        return [*sides, _named(request.python)]
    return [*sides, _shown(request.python)] if request.python else sides


def _shown(source: Path | str) -> str:
    """A file as the user named it, or relative to the working directory if it lies within."""
    path = Path(source)
    text = os.fspath(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return f"./{text}" if text.startswith("-") else text


def _named(function: Any) -> str | None:
    """`file.py:name`, `module:name`, or for a lambda `file.py:line`."""
    name, module = getattr(function, "__qualname__", ""), getattr(function, "__module__", None)
    inner = inspect.unwrap(function)
    code = getattr(inner, "__code__", None)
    file = code.co_filename if code and is_users(code.co_filename) else None
    space = getattr(inner, "__globals__", None) or vars(sys.modules.get(module or "", inspect))
    if file and not os.path.isfile(file):
        return None
    if space.get(name) is function:
        return f"{_shown(file) if file else module}:{name}"
    if not (file and code and inspect.isfunction(function)) or function.__code__ is not code:
        return None
    alone = not (code.co_freevars or function.__defaults__ or function.__kwdefaults__)
    alone = alone and len(functions_at(Path(file), code.co_firstlineno)) == 1
    return f"{_shown(file)}:{code.co_firstlineno}" if alone else None
