"""Reading a YAML file as YAML 1.2, with messages that name the line and the mend."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, RoundTripConstructor

from twinsim.errors import InputError
from twinsim.files import read_text

_DECIMAL_COMMAS = re.compile(
    r"^[^#\n\"']*(\[(?=[-\d\s.,]*\d,\d)(?=[-\d\s.,]*, )[-\d\s.,]*\])", re.M
)


class _Constructor(RoundTripConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if node.tag in ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"):
            return node.value  # Dates and `=` are text in YAML 1.2, but not to ruamel.yaml.
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError) as error:
            problem = f"cannot read {node.value if node.id == 'scalar' else 'this'!r:.60}"
            raise ConstructorError(None, None, problem, node.start_mark) from error


def yaml_reader() -> YAML:
    # YAML 1.2, in which 1e4 is a number, and neither 1:10 nor `no` is.
    yaml = YAML()
    yaml.Constructor, yaml.preserve_quotes = _Constructor, True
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
        problem = str(getattr(error, "problem", error))
        if isinstance(error, DuplicateKeyError):
            problem = f"{problem.partition(' with value')[0]}. Keep one of them"
        elif "'\\t'" in problem:
            problem = "YAML does not allow a tab here. Use spaces"
        elif "\xa0" in text:
            problem = "not valid YAML, and it has non-breaking spaces. Type plain ones"
        else:
            problem = f"not valid YAML: {problem}. Check the indentation, and any line above it"
        raise InputError(f"{file}{f', line {mark.line + 1}' if mark else ''}: {problem}.") from None
