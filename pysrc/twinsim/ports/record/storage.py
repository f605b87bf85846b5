"""The parts of a recording as JSON, and back. Reading builds numbers, strings and arrays only."""

import base64
import math
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.ports.arguments.data import Formula, is_pandas
from twinsim.ports.original.cases import Case
from twinsim.ports.original.draws import DrawLog, Draws
from twinsim.ports.original.interface import Original, Reply
from twinsim.ports.record import twister
from twinsim.ports.samplers import Law
from twinsim.ports.values.trees import CODE, Group, Leaf, Opaque, Tree

_KINDS = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}
_MOST_BYTES = 400_000_000  # of one array


def from_value(value: Any) -> Any:
    """Whatever JSON has no form for becomes an object with one key, which names its kind.

    So does whatever a JSON formatter may change: the type of a whole float, and the order of keys.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Formula):
        return {"formula": str(value)}
    if isinstance(value, float) and (value.is_integer() or not math.isfinite(value)):
        return {"float": repr(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [from_value(item) for item in value]
    if isinstance(value, Mapping):
        return {"pairs": [[str(key), from_value(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return _from_array(value)
    if is_pandas(value, "Categorical"):
        return {"factor": from_value([value.codes, value.categories.tolist(), value.ordered])}
    if is_pandas(value, "Series"):
        return {"series": from_value([_column(value), _index(value)])}
    if is_pandas(value, "DataFrame"):
        return {"frame": from_value([{k: _column(x) for k, x in value.items()}, _index(value)])}
    raise InputError(f"An argument of type {type(value).__name__} cannot be recorded.")


def _column(series: Any) -> Any:
    if is_pandas(series.array, "Categorical"):
        return series.array
    if series.dtype.kind in "iuf" and series.isna().any():
        return series.to_numpy(float, na_value=np.nan)
    return series.to_numpy() if series.dtype.kind != "O" else series.to_numpy(object, na_value=None)


def _index(value: Any) -> list[Any] | None:
    labels = value.index.tolist()
    return None if labels == list(range(len(labels))) else labels


def _from_numbers(items: Iterable[Any]) -> list[Any]:
    """As `from_value`, but shorter, for numbers of which it does not matter if they are floats."""
    return [float(x) if isinstance(x, float) and abs(x) < 2**53 else from_value(x) for x in items]


def _from_array(array: np.ndarray) -> Any:
    kind, shape = array.dtype.kind, list(array.shape)
    if kind in "OUT":
        items = from_value(array.ravel().tolist())
        return {"objects" if kind == "O" else "strings": [shape, items]}
    if kind not in _KINDS:
        raise InputError(f"An array of {array.dtype} cannot be recorded.")
    if array.ndim == 1 and array.size <= 4 and kind in "fi":
        return {"floats" if kind == "f" else "integers": _from_numbers(array.tolist())}
    # All first bytes, then all second ones, and so on: most of them are zero in counts and indices.
    flat = np.ascontiguousarray(array, _KINDS[kind]).reshape(-1, 1)
    packed = zlib.compress(flat.view("u1").T.tobytes())
    return {"packed": [kind, shape, base64.b64encode(packed).decode()]}


def to_value(data: Any) -> Any:
    if isinstance(data, list):
        return [to_value(item) if type(item) in (list, dict) else item for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    match kind:
        case "packed":
            return _unpacked(*content)
        case "floats" | "integers":
            return np.array(to_value(content), float if kind == "floats" else int)
        case "objects" | "strings":
            items = np.array(to_value(content[1]), object if kind == "objects" else str)
            return items.reshape(content[0])
        case "pairs":
            return {key: to_value(item) for key, item in content}
        case "dict":  # in version 1
            return {key: to_value(item) for key, item in content.items()}
        case "float":
            return float(content)
        case "formula":
            return Formula(content)
    import pandas as pd

    makers = {"factor": pd.Categorical.from_codes, "series": pd.Series, "frame": pd.DataFrame}
    return makers[kind](*to_value(content))


def _unpacked(kind: str, shape: list[int], text: str) -> np.ndarray:
    size = math.prod(shape) * np.dtype(_KINDS[kind]).itemsize
    if not 0 <= size <= _MOST_BYTES:
        raise ValueError("an array of impossible size")
    content = zlib.decompressobj().decompress(base64.b64decode(text), size + 1)
    planes = np.frombuffer(content, "u1").reshape(np.dtype(_KINDS[kind]).itemsize, -1)
    return planes.T.copy().view(_KINDS[kind]).reshape(shape)


def _set(**fields: Any) -> dict[str, Any]:
    """Without the fields that are empty, which keeps a file of many calls small."""
    return {name: value for name, value in fields.items() if value}


def from_description(case: Case) -> dict[str, Any]:
    """Return all of a case but its arguments and R's answers."""
    return ({} if case.base is None else {"base": case.base}) | _set(
        refusal=case.refusal,
        guards=sorted(case.guards),
        origin=case.origin,
        kinds=sorted(case.kinds),
        changed=list(case.changed),
        may_refuse=case.may_refuse,
    )


def to_case(data: Mapping[str, Any], original: Original | None) -> Case:
    return Case(
        original.args if original else to_value(data["args"]),
        original,
        data.get("refusal", ""),
        frozenset(data.get("guards", ())),
        data.get("origin", ""),
        data.get("base"),
        frozenset(data.get("kinds", ())),
        tuple(data.get("changed", ())),
        "may_refuse" in data,
    )


def from_tree(part: Tree) -> Any:
    if isinstance(part, Opaque):
        return CODE
    attributes = {name: from_tree(x) for name, x in part.attributes.items()}
    shared = _set(names=part.names, attributes=attributes)
    if isinstance(part, Leaf):
        levels = {} if part.levels is None else {"levels": part.levels}
        rest = _set(null=part.is_null, rows=part.rows)
        return {"values": from_value(part.values)} | shared | levels | rest
    rows = {} if part.rows is None else {"rows": part.rows}
    return {"items": [from_tree(x) for x in part.items]} | shared | rows | _set(test=part.is_test)


def to_tree(data: Any) -> Tree:
    if data == CODE:
        return Opaque(CODE)
    names = tuple(data.get("names", ()))
    attributes = {name: to_tree(x) for name, x in data.get("attributes", {}).items()}
    rows, levels = (tuple(data[key]) if key in data else None for key in ("rows", "levels"))
    if "values" in data:
        return Leaf(to_value(data["values"]), names, levels, "null" in data, rows or (), attributes)
    items = [to_tree(item) for item in data["items"]]
    return Group(items, names, rows, attributes=attributes, is_test="test" in data)


def from_reply(reply: Reply, with_draws: bool) -> dict[str, Any]:
    draw_log = reply.draw_log if with_draws else DrawLog()
    return {"value": from_tree(reply.value)} | _set(
        reached=sorted(reply.reached),
        seeded=reply.seeded,
        **_from_draws(draw_log),
        vectors=draw_log.vectors and from_value(_joined(draw_log.vectors)),
        roots=from_value(draw_log.roots),
        weights=from_value(list(draw_log.weights.items())),
        unrecorded=draw_log.unrecorded,
        repeated=draw_log.repeated,
        too_long=draw_log.too_long,
    )


def _from_draws(draw_log: DrawLog) -> dict[str, Any]:
    """The values of a sampler are an array, or the three parts that `twister.as_steps` gives."""
    long = {x.sampler for x in draw_log.draws if x.values.size >= 32} & twister.FROM_STREAM
    # Few draws take over four uniforms.
    each = 4 * (draw_log.size + sum(vector.size for vector in draw_log.vectors)) + 100
    stream = twister.uniforms(draw_log.seeds if long else [], each)
    draws = []
    for x in draw_log.draws:
        values = twister.as_steps(x.sampler, x.values, stream) if x.sampler in long else x.values
        law = [x.law.family, _from_numbers(x.law.shapes), *_from_numbers(x.law[2:])]
        draws.append([x.sampler, *law, *from_value([values, x.order, x.sites, x.sizes])])
    return {"draws": draws, "stream": long and [draw_log.seeds, each]}


def _joined(vectors: list[np.ndarray]) -> list[np.ndarray]:
    return [np.concatenate(vectors), np.cumsum([vector.size for vector in vectors])]


def to_reply(data: Mapping[str, Any]) -> Reply:
    draws = [
        Draws(sampler, Law(family, tuple(shapes), location, scale), *arrays)
        for sampler, family, shapes, location, scale, *arrays in to_value(data.get("draws", []))
    ]
    if "stream" in data:
        seeds, each = data["stream"]
        if len(seeds) * each * 8 > 10 * _MOST_BYTES:
            raise ValueError("a stream of impossible size")
        stream = twister.uniforms(seeds, each)
        for x in (x for x in draws if isinstance(x.values, list)):
            x.values = twister.from_steps(x.sampler, list(x.values), stream)
    vectors = np.split(*to_value(data["vectors"]))[:-1] if "vectors" in data else []
    flags = (name in data for name in ("unrecorded", "repeated", "too_long"))
    draw_log = DrawLog(draws, vectors, *flags)  # type: ignore[arg-type]
    draw_log.roots = [tuple(each) for each in to_value(data.get("roots", []))]
    draw_log.weights = dict(to_value(data.get("weights", [])))
    return Reply(
        to_tree(data["value"]), draw_log, frozenset(data.get("reached", ())), "seeded" in data
    )
