"""Reading and writing YAML 1.2, with messages that name the line and the mend."""

import json
import math
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, RoundTripConstructor

from twinsim.errors import InputError
from twinsim.files import read_text

# A list of numbers in which some commas have a space after them and some have none: [0,5, 1,2].
_DECIMAL_COMMAS = re.compile(
    r"^[^#\n\"']*(\[(?=[-\d\s.,]*\d,\d)(?=[-\d\s.,]*, )[-\d\s.,]*\])", re.M
)


class ExponentFloat(float):
    """A number that was written with an exponent, as 1e4 is."""


class _Constructor(RoundTripConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if node.tag in ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"):
            return node.value  # Dates and `=` are text in YAML 1.2, but not to ruamel.yaml.
        try:
            value = super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError) as error:
            problem = f"cannot read {node.value if node.id == 'scalar' else 'this'!r:.60}"
            raise ConstructorError(None, None, problem, node.start_mark) from error
        if isinstance(value, float) and "e" in node.value.lower():
            return ExponentFloat(value)
        return value


def yaml_reader() -> YAML:
    """Return a reader of YAML 1.2, in which 1e4 is a number, and neither 1:10 nor `no` is."""
    yaml = YAML()
    yaml.Constructor = _Constructor
    yaml.preserve_quotes = True
    return yaml


def parse(file: Path) -> Any:
    """Return the file's content, whose mappings and lists know their lines."""
    text = read_text(file)
    if found := _DECIMAL_COMMAS.search(text):
        line = text.count("\n", 0, found.start(1)) + 1
        raise InputError(
            f"{file}, line {line}: `{found[1]}` may hold decimal commas. "
            "Write decimal points, and a space after every comma between values."
        )
    try:
        return yaml_reader().load(text)
    except Exception as error:  # On odd text, ruamel.yaml also lets Python's own errors out.
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise InputError(f"{place}: {_explain(error, text)}.") from None


def _explain(error: Exception, text: str) -> str:
    problem = str(getattr(error, "problem", error))
    if isinstance(error, DuplicateKeyError):
        return f"{problem.partition(' with value')[0]}. Keep one of them"
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces"
    if "\xa0" in text:
        return "not valid YAML, and it has non-breaking spaces. Type plain ones"
    return f"not valid YAML: {problem}. Check the indentation, and any line above it"


def as_yaml(values: Any) -> str:
    """Return one line of YAML that reads back as the same values."""
    if isinstance(values, dict):
        items = (f"{as_yaml(key)}: {as_yaml(value)}" for key, value in values.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(values, list):
        return "[" + ", ".join(map(as_yaml, values)) + "]"
    if isinstance(values, float) and not math.isfinite(values):
        return repr(values).replace("inf", ".inf").replace("nan", ".nan")
    # JSON is YAML too, except that YAML refuses characters that cannot be printed.
    text = json.dumps(values, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
