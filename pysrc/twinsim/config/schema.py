"""The config's JSON Schema, with the text under each field of the model as its description.

Pydantic can attach those texts itself, but then reads the model's source in every process.
"""

import ast
import inspect
from itertools import pairwise
from typing import Any

from twinsim.config.model import Config
from twinsim.config.section import Section


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema()
    parts = schema["$defs"] | {"Config": schema}
    for section in Section.__subclasses__():
        properties = parts.get(section.__name__, {}).get("properties", {})
        for name, text in _descriptions(section).items():
            key = section.model_fields[name].alias or name
            if key in properties:
                properties[key]["description"] = text
    return schema


def _descriptions(section: type[Section]) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(section)).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for statement, following in pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found
