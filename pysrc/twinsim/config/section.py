"""What every section of the config is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from twinsim.config.grid import Value, as_values, int_if_whole
from twinsim.errors import nearest


def as_list(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


_VALUE = {"type": ["number", "string", "boolean"]}
_RANGE = {
    "type": "object",
    "properties": {key: {"type": "number"} for key in ("from", "to", "by")},
    "required": ["from", "to"],
    "additionalProperties": False,
}
_VALUES = [_VALUE, {"type": "array", "items": _VALUE, "minItems": 1}, _RANGE]
_LABELLED_VECTORS = {"type": "object", "additionalProperties": {"type": "array"}}
GRID_SCHEMA = {"type": "object", "additionalProperties": {"anyOf": [*_VALUES, _LABELLED_VECTORS]}}
Values = Annotated[
    list[Value],
    BeforeValidator(as_values),
    WithJsonSchema({"anyOf": _VALUES}),
]
Whole = Annotated[int, BeforeValidator(int_if_whole)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Tolerance = Annotated[float, Field(ge=0, lt=1)]
Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
MOST_REPS = 10**12
MOST_KEPT = 10**7


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        defer_build=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Refuse an unknown key, and let one without a value have its default."""
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise KeyProblem(str(key), f"is not a key. {nearest(str(key), known)}")
        return {key: value for key, value in given.items() if value is not None}


class KeyProblem(ValueError):
    """A section's validator raises this to blame one of its keys, and so that key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
