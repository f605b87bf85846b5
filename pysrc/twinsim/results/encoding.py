"""Values as strict JSON that reads back with the same types, and runs no code when it does.

What JSON lacks becomes an object whose one key names the kind, as in `{"$float": "inf"}` or
`{"$array": [dtype, shape, items]}`.
"""

import base64
import io
import json
import math
from typing import Any

import numpy as np

from twinsim.names import printable


def as_json(fields: dict[str, Any]) -> str:
    """Write an object with a line for each field."""
    lines = (f"{_dumps(name)}: {_dumps(_encoded(value))}" for name, value in fields.items())
    return printable("{\n" + ",\n".join(lines) + "\n}\n")


def from_json(text: str | bytes) -> dict[str, Any]:
    return {name: _decoded(value) for name, value in json.loads(text).items()}


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _encoded_array(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encoded(part) for key, part in value.items()}
        return {"$dict": [[_encoded(key), _encoded(part)] for key, part in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encoded(part) for part in value]
        return items if isinstance(value, list) else {"$tuple": items}
    return value if isinstance(value, int | float | str | None) else str(value)


def _encoded_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return {"$scalar": _encoded_array(np.asarray(value))}
    if isinstance(value, np.ma.MaskedArray):
        return {"$masked": [_encoded_array(value.data), _encoded_array(np.ma.getmaskarray(value))]}
    is_readable = value.dtype.kind in "biuU" or value.dtype == float or value.dtype.hasobject
    if is_readable:
        dtype = "object" if value.dtype.hasobject else value.dtype.str
        items = value.ravel().tolist()
        if value.dtype == float:  # NumPy reads "nan" and "inf" back.
            items = [item if math.isfinite(item) else repr(item) for item in items]
        return {"$array": [dtype, value.shape, _encoded(items)]}
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return {"$npy": base64.b64encode(file.getvalue()).decode()}


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return [_decoded(part) for part in value]
        case {"$float": text}:
            return float(text)
        case {"$dict": pairs}:
            return dict(_decoded(pairs))
        case {"$tuple": items}:
            return tuple(_decoded(items))
        case {"$scalar": array}:
            return _decoded(array)[()]
        case {"$masked": parts}:
            return np.ma.MaskedArray(*_decoded(parts))
        case {"$array": [dtype, shape, items]}:
            return np.fromiter(_decoded(items), dtype, len(items)).reshape(shape)
        case {"$npy": text}:
            return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
        case dict():
            return {key: _decoded(part) for key, part in value.items()}
    return value
