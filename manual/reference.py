"""Writes docs/reference/ from the docstrings, the commands' help and the config's JSON Schema.

Run it with `make reference`. Its text depends on twinsim's code alone. It prints no annotation
and none of Typer's own formatting, since those change with the versions of libraries.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from typer.main import get_command

from twinsim.cli import app
from twinsim.config.schema import json_schema

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "<!-- `make reference` writes this page from the code. Edit the code, and not this. -->"
Schema = dict[str, Any]

# The modules that users import from. A module's public names are those of its `__all__`, those
# with an example, and those of ALSO_PUBLIC.
MODULES = (
    "twinsim",
    "twinsim.results.schema",
    "twinsim.fits",
    "twinsim.ports",
    "twinsim.figures.standard",
    "twinsim.figures.style",
    "twinsim.measures",
    "twinsim.estimators",
    "twinsim.errors",
)
ALSO_PUBLIC = {
    "twinsim.results.schema": ["About"],
    "twinsim.measures": ["Measure"],
    "twinsim.errors": ["TwinsimError", "InputError", "CodeError"],
}
# Methods of public classes that only twinsim itself calls.
INTERNAL = {
    "Study.functions",
    "Study.without_presentation",
    "About.columns",
    "Measure.scaled",
    "Measure.transformed",
}
# These lead their modules. Other functions follow by the alphabet, and then the classes.
FIRST = ("Study", "run", "Results")
LISTS = {"Args": "Arguments", "Attributes": "Attributes", "Raises": "Raises"}


def pages() -> dict[str, str]:
    """Return the text of each page, by its file's name."""
    parts = {"api.md": api(), "commands.md": commands(), "config.md": config()}
    return {
        name: "\n\n".join([title, NOTICE, *blocks]) + "\n"
        for name, (title, *blocks) in parts.items()
    }


# Markdown


def prose(text: str) -> str:
    """Join the lines of a plain text, and escape what Markdown would misread outside backticks."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    for position in range(0, len(pieces), 2):
        pieces[position] = re.sub(r"[$*]", r"\\\g<0>", pieces[position]).replace("<", "&lt;")
    return "".join(pieces)


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def paragraphs(text: str) -> list[str]:
    return [part for part in re.split(r"\n\s*\n", text) if part.strip()]


def link(heading: str, text: str = "") -> str:
    """Link to a heading on the same page."""
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[`{text or heading}`](#{anchor})"


# The Python API


def api() -> Iterator[str]:
    yield "# Python API"
    yield "A study in R alone needs none of this, only the [config](config.md)."
    found = public_names()
    yield "\n".join(
        f"- **{link(module)}:** " + ", ".join(link(f"{module}.{name}", name) for name in things)
        for module, things in found.items()
    )
    for module, things in found.items():
        yield f"## `{module}`"
        for name, thing in things.items():
            yield f"### `{module}.{name}`"
            yield from entry(name, thing)
            for member, function in members(thing).items():
                yield f"#### `{name}.{member}`"
                yield from entry(member, function)


def public_names() -> dict[str, dict[str, Any]]:
    """Return each module's public things. One that two modules offer is listed under the first."""
    found: dict[str, dict[str, Any]] = {}
    listed: list[Any] = []
    for name in MODULES:
        module = import_module(name)
        names = [*getattr(module, "__all__", []), *with_examples(module)]
        things = {each: getattr(module, each) for each in names + ALSO_PUBLIC.get(name, [])}
        order = sorted(things, key=lambda x: (x not in FIRST, inspect.isclass(things[x]), x))
        found[name] = {each: things[each] for each in order if things[each] not in listed}
        listed += things.values()
    return found


def with_examples(module: ModuleType) -> list[str]:
    return sorted(
        name
        for name, thing in vars(module).items()
        if not name.startswith("_")
        and (inspect.isfunction(thing) or inspect.isclass(thing))
        and thing.__module__.startswith(module.__name__)
        and ">>>" in (thing.__doc__ or "")
    )


def members(thing: Any) -> dict[str, Any]:
    """Return the documented methods and properties of a class, with those of its own bases."""
    if not inspect.isclass(thing):
        return {}
    found = {}
    for owner in reversed(thing.__mro__):
        for name, member in vars(owner).items():
            is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
            is_public = name[0] != "_" and f"{owner.__name__}.{name}" not in INTERNAL
            if owner.__module__.startswith("twinsim") and is_code and is_public and member.__doc__:
                found[name] = member
    return found


def entry(name: str, thing: Any) -> Iterator[str]:
    """Describe a function, a class or a property."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if inspect.isfunction(thing):
        yield signature(name, thing)
    elif inspect.isclass(thing) and "Args:" in text and inspect.isfunction(thing.__init__):
        yield signature(name, thing.__init__)
    # Splitting on a group gives the opening text, and then each title and its body by turns.
    opening, *sections = re.split(r"(?m)^([A-Z][a-z]+):\n", text)
    yield from text_and_examples(opening)
    fields = getattr(thing, "_fields", None) or getattr(thing, "__dataclass_fields__", None)
    if fields and "Attributes" not in sections:
        computed = [name for name, member in vars(thing).items() if isinstance(member, property)]
        yield "**Attributes:** " + ", ".join(f"`{name}`" for name in [*fields, *computed]) + "."
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield from section(title, body)


def signature(name: str, function: Any) -> str:
    given = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in given.parameters.values()
        if parameter.name != "self"
    ]
    text = name + str(given.replace(parameters=parameters, return_annotation=given.empty))
    lines = textwrap.wrap(text, 76, subsequent_indent="    ", break_on_hyphens=False)
    return fenced("text", "\n".join(lines))


def section(title: str, body: str) -> Iterator[str]:
    """Describe a section such as `Args:`. A line that is not indented ends it."""
    indented, *after = re.split(r"(?m)^(?=\S)", body, maxsplit=1)
    text = textwrap.dedent(indented)
    if title in LISTS:
        yield f"**{LISTS[title]}**"
        items = [item.partition(":") for item in re.split(r"\n(?=\S)", text.strip())]
        yield "\n".join(f"- `{name}`: {prose(meaning)}" for name, _, meaning in items)
    else:
        yield f"**{title}**"
        yield from text_and_examples(text)
    yield from text_and_examples("".join(after))


def text_and_examples(text: str) -> Iterator[str]:
    for part in paragraphs(text):
        code = textwrap.dedent(part).strip("\n")
        yield fenced("pycon", code) if code.startswith(">>>") else prose(part)


# The commands


def commands() -> Iterator[str]:
    group: Any = get_command(app)
    yield "# Commands"
    yield "`twinsim COMMAND --help` prints the same in a terminal."
    summaries = [
        [link(f"twinsim {name}"), prose(paragraphs(inspect.cleandoc(each.help))[0])]
        for name, each in group.commands.items()
    ]
    yield table(["command", "what it does"], summaries)
    yield from command("twinsim", group)


def command(name: str, given: Any) -> Iterator[str]:
    shown = [parameter for parameter in given.params if not parameter.hidden]
    arguments = [each for each in shown if each.param_type_name == "argument"]
    options = [each for each in shown if each.param_type_name == "option"]
    further = getattr(given, "commands", {})
    usage = [name, *map(in_usage, arguments)]
    if options or given.options_metavar != "[OPTIONS]":
        usage.append(given.options_metavar)
    if further:
        usage.append("COMMAND")
    yield f"## `{name}`"
    yield fenced("text", " ".join(usage))
    yield from help_text(given.help)
    rows = [[f"`{as_typed(each)}`", meaning(each)] for each in arguments + options if each.help]
    if rows:
        yield table(["argument or option" if arguments else "option", "meaning"], rows)
    for word, each in further.items():
        yield from command(f"{name} {word}", each)


def help_text(text: str) -> Iterator[str]:
    """A paragraph that is indented, or marked with Typer's \\b, is shown as it is written."""
    parts = paragraphs(inspect.cleandoc(text))
    for is_code, group in groupby(parts, key=lambda part: part[0] in "\b "):
        if is_code:
            lines = [textwrap.dedent(part.removeprefix("\b\n")) for part in group]
            yield fenced("text", "\n".join(lines))
        else:
            yield from map(prose, group)


def as_typed(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    flags = ", ".join(parameter.opts + parameter.secondary_opts)
    return flags if parameter.is_flag else f"{flags} {value}"


def in_usage(argument: Any) -> str:
    name = as_typed(argument)
    return name if argument.required or name.startswith("[") else f"[{name}]"


def meaning(parameter: Any) -> str:
    has_default = parameter.default is not None and parameter.default is not False
    return prose(parameter.help) + (f" Default: `{parameter.default}`." if has_default else "")


# The config

# The words for one value of each JSON type, and for several.
TYPES = {
    "string": ("a string", "strings"),
    "integer": ("a whole number", "whole numbers"),
    "number": ("a number", "numbers"),
    "boolean": ("true or false", "true or false"),
    "array": ("a list", "lists"),
    "object": ("a mapping", "mappings"),
}
BOUNDS = {
    "minimum": "at least",
    "ge": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "le": "at most",
    "exclusiveMaximum": "below",
}
CONFIG_OPENING = """\
```yaml
seed: 1                           # a key at the top
studies:
  location:
    r: location.R                 # a key of studies.NAME
    methods:
      trimmed:
        vary: {trim: [0.1, 0.2]}  # a key of studies.NAME.methods.NAME
```

A mapping gives values by name, as `{n: 10, p: 0.5}` does. `twinsim.run` takes the keys of a study
as keywords. [Rules of the config](../config.md) says how the file is read, and gives its limits."""


def config() -> Iterator[str]:
    yield "# Config keys"
    yield CONFIG_OPENING
    schema = json_schema()
    sections = [("", schema)]
    for path, given in sections:  # The list grows as keys lead to further sections.
        yield f"## `{path}`" if path else "## At the top"
        if path and "description" in given:
            yield prose(given["description"])
        rows = []
        for key, field in given["properties"].items():
            text = prose(field.get("description", ""))
            if key in given.get("required", ()):
                text += " Required."
            elif field.get("default") not in (None, "", [], {}) and "Default" not in text:
                text += f" Default: `{as_yaml(field['default'])}`."
            for steps, name in inner_sections(field):
                inner = f"{path}.{key}{steps}".lstrip(".")
                sections.append((inner, schema["$defs"][name]))
                text += f" See {link(inner)}."
            rows.append([f"`{key}`", f"{text} *Takes {takes(field)}.*"])
        yield table(["key", "meaning"], rows)


def as_yaml(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).replace("e-0", "e-")


def inner_sections(field: Any, steps: str = "") -> Iterator[tuple[str, str]]:
    """Yield each section within a key's value: the further steps of its path, and its name."""
    if not isinstance(field, dict):
        return
    if "$ref" in field:
        yield steps, field["$ref"].rpartition("/")[2]
    for choice in field.get("anyOf", ()):
        yield from inner_sections(choice, steps)
    yield from inner_sections(field.get("items"), steps)
    yield from inner_sections(field.get("additionalProperties"), f"{steps}.NAME")


def takes(field: Schema) -> str:
    """Say what a key's value may be, such as "a whole number, at least 1"."""
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    return ", or ".join(dict.fromkeys(map(kind, choices)))


def kind(field: Schema) -> str:
    if values := field.get("enum"):
        return " or ".join(f"`{as_yaml(value)}`" for value in values)
    given = field.get("type", "object")
    types = [name for name in (given if isinstance(given, list) else [given]) if name != "null"]
    words = " or ".join(TYPES[name][0] for name in types)
    inner = field.get("items") or field.get("additionalProperties")
    if isinstance(inner, dict) and isinstance(inner.get("type"), str):
        words += f" of {TYPES[inner['type']][1]}"
    bounds = [f"{word} {field[name]:,}" for name, word in BOUNDS.items() if name in field]
    return f"{words}, {' and '.join(bounds)}" if bounds else words


if __name__ == "__main__":
    for file, content in pages().items():
        (FOLDER / file).write_text(content, encoding="utf-8", newline="\n")
