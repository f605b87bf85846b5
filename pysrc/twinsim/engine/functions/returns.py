"""What methods return, read as columns of numbers for each target."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from twinsim.errors import nearest
from twinsim.measures import MEASURES, OUTPUTS, SCORES, Columns
from twinsim.names import REPLICATE_COLUMNS, SYNONYMS, python_name


class Malformed(Exception):
    """A return value that the interface does not allow. The message follows "returned"."""


class Named(NamedTuple):
    """Columns with names, from a pandas Series or an R vector, where names may be incidental."""

    values: np.ndarray
    names: tuple[str, ...]


# The returns of many replicates: None, floats whose first axis is the replicate, Named, or a dict.
Tree = Any
# By target ("" if unnamed). No axis: one number. One: a number per replicate. Two: a vector.
Truths = dict[str, np.ndarray]
# The names in a method's returns, nested and ordered as they were written, with or without values.
Layout = dict[str, "Layout"]

BY_TERM = "<terms>"  # the only key of a result that had a row for each term of a model
_NUMBERS = {float, int, bool, type(None), np.float64, np.int64, np.bool_}
_MOST_COMPONENTS = 1000
_TAKEN = {*MEASURES, *SCORES, *REPLICATE_COLUMNS}


def stack(results: list[Any], key: str = "") -> Tree:
    """Join per-replicate returns that all have one form. `key` is their name, if they have one."""
    kinds = set(map(type, results))
    if any(kind.__name__ == "NAType" for kind in kinds):  # pandas' NA
        return stack([None if type(r).__name__ == "NAType" else r for r in results], key)
    if kinds == {type(None)}:
        return None
    if kinds <= _NUMBERS:
        return np.array(results, float)
    first = next(result for result in results if result is not None)
    if isinstance(first, Mapping):
        keys = first.keys()
        if not all(r is None or (isinstance(r, Mapping) and r.keys() == keys) for r in results):
            raise Malformed("different names in different replicates")
        columns = {}
        for name in keys:
            parts = [None if result is None else result[name] for result in results]
            columns[str(name)] = stack(parts, name)
        return columns
    names = _names(first)
    if any(r is not None and _names(r) != names for r in results):
        raise Malformed("different names in different replicates")
    blank = np.full(np.shape(floats(first, key)), np.nan)
    values = floats([blank if r is None else r for r in results], key).reshape(len(results), -1)
    if values.size == 0:
        return None
    return Named(values, names) if names else values


def _names(value: Any) -> tuple[str, ...]:
    index = getattr(value, "index", None)
    if getattr(index, "inferred_type", "") == "string":
        return tuple(value.index)
    if hasattr(value, "columns") and len(value) == 1:  # a frame of one row
        return tuple(value.columns) if all(isinstance(c, str) for c in value.columns) else ()
    return getattr(value, "names", ())


def floats(value: Any, key: str = "") -> np.ndarray:
    """Read numbers. Text is refused even where it spells one, since it may have lost digits."""
    text = None
    with suppress(TypeError, ValueError):
        array = np.asarray(value)
        if array.dtype.kind in "OSTU":
            text = next((cell for cell in array.flat if isinstance(cell, str | bytes)), None)
        if text is None and isinstance(value, np.ma.MaskedArray):
            return np.ma.filled(value.astype(float), np.nan)
        if text is None and array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    what = f"{value!r:.60}" if text is None else f"text ({str(text)!r:.60})"
    under = f" for `{key}`" if key else ""
    raise Malformed(f"{what}{under}, where a number or a vector of numbers belongs")


def stack_vectorized(result: Any, count: int, key: str = "estimate") -> Tree:
    """Check the return of a vectorized method. Outputs but the estimate may be constants."""
    if result is None:
        return None
    if isinstance(result, Mapping) or hasattr(result, "columns"):
        return {str(k): stack_vectorized(result[k], count, str(k)) for k in result}
    values = floats(result, key)
    if values.ndim == 0 and key != "estimate":
        return np.full(count, values)
    if values.shape[:1] != (count,):
        raise Malformed(
            f"`{key}` with the shape {values.shape} for {count} replicates. A vectorized function "
            "must keep the first axis, which is the replicate: reduce with axis=1"
        )
    return values if values.ndim == 1 else values.reshape(count, -1)


def as_truths(tree: Tree, constant: bool) -> Truths:
    """Read what `truth` returned. A constant is the tree of one replicate."""
    if isinstance(tree, Named):
        tree = _by_name(tree) if len(tree.names) > 1 else tree.values
    parts = tree if isinstance(tree, dict) else {"": tree}
    truths = {target: _column(part, target) for target, part in parts.items() if part is not None}
    for target, values in truths.items():
        if constant and values.ndim == 1:
            truths[target] = values.reshape(())
    return truths


def interpret(tree: Tree, truths: Truths) -> dict[str, Columns]:
    """Return the outputs for each target, with their truth. Those for no one target go under ""."""
    if isinstance(tree, np.ndarray) and list(truths) == [""]:  # the commonest case, quickly
        columns = _checked({"estimate": _column(tree, "estimate")}, "", truths)
        return {"": columns} if columns else {}
    targets: dict[str, Columns] = {}
    for target, output, part in _entries(tree, truths):
        if part is not None:
            targets.setdefault(target, {})[output] = _column(part, output)
    named = [target for target in targets if target]
    if named and "df" in targets.get("", {}):  # One model has given several coefficients.
        shared = targets[""].pop("df")
        for target in named:
            targets[target].setdefault("df", shared)
    checked = {target: _checked(columns, target, truths) for target, columns in targets.items()}
    return {target: columns for target, columns in checked.items() if columns}


def _entries(tree: Tree, truths: Truths) -> Iterator[tuple[str, str, Tree]]:
    """Yield the target, the output's name and the values of each thing that a method returned.

    A method may nest them either way, as in `{"estimate": {"a": 1}}` or `{"a": {"estimate": 1}}`.
    """
    named = [target for target in truths if target]
    if isinstance(tree, dict) and BY_TERM in tree:
        tree = _terms_that_are_targets(tree[BY_TERM], truths)
    if not _is_keyed(tree, [*OUTPUTS, *named], truths):
        tree = {"estimate": tree}
    for key, part in _by_output(tree, named).items():
        if key in OUTPUTS and _is_keyed(part, named, truths):
            by_target = _by_name(part)
            if named and not by_target.keys() & named:
                raise Malformed(f"`{key}` for {', '.join(by_target)}. {_targets_are(named)}")
            for target, values in by_target.items():
                if target in named or not named:
                    yield target, key, values
        elif key in named or isinstance(part, dict):
            if truths and key not in named:
                raise Malformed(f"results for `{key}`. {_targets_are(named)} {nearest(key, named)}")
            if not _is_keyed(part, list(OUTPUTS), truths):
                part = {"estimate": part}
            for output, values in _by_output(part, []).items():
                yield key, output, values
        else:
            yield (named[0] if len(named) == 1 else ""), key, part


def _terms_that_are_targets(by_term: dict[str, Tree], truths: Truths) -> Tree:
    """Drop the terms that have no true value, such as an intercept, unless none has one."""
    named = [target for target in truths if target]
    if len(by_term) == 1 and not named:
        return next(iter(by_term.values()))
    if truths and not by_term.keys() & named:
        mend = _targets_are(named) if named else "Name the targets among them under `truth`"
        raise Malformed(f"rows for {', '.join(by_term)}. {mend}".rstrip("."))
    return {term: part for term, part in by_term.items() if term in named or not truths}


def _is_keyed(part: Tree, keys: list[str], truths: Truths) -> bool:
    """Tell whether a part's names say what its values are, or only label a vector's components."""
    if not isinstance(part, Named):
        return isinstance(part, dict)
    if any(name in keys or _output(name, ()) in keys for name in part.names):
        return True
    truth_is_a_vector = "" in truths and truths[""].ndim == 2
    return len(part.names) > 1 and not truth_is_a_vector


def part_of(tree: Tree | Malformed, method: str) -> Tree | Malformed:
    """Return one method's results, from a function that returns those of several."""
    if tree is None or isinstance(tree, Malformed):
        return tree
    parts = _by_name(tree) if isinstance(tree, dict | Named) else {}
    for name, part in parts.items():
        if python_name(name) == python_name(method):
            return part
    return Malformed(
        f"nothing under `{method}`, which `returns` names. {nearest(method, parts)}".strip()
    )


def by_component(targets: dict[str, Columns]) -> dict[str, Columns]:
    """Make each component of a vector a target of its own: `beta[1]`, `beta[2]` and so on."""
    split: dict[str, Columns] = {}
    for target, columns in targets.items():
        for key, column in columns.items():
            if column.ndim < 2:
                split.setdefault(target, {})[key] = column
                continue
            if column.shape[1] > _MOST_COMPONENTS:
                raise Malformed(
                    f"over {_MOST_COMPONENTS:,} components, the limit of `per_component`"
                )
            is_constant = key == "truth" and column.strides[0] == 0
            for i, values in enumerate(column.T, 1):
                own = np.array(values[0]) if is_constant else values.copy()
                split.setdefault(f"{target}[{i}]", {})[key] = own
    return split


def _targets_are(named: list[str]) -> str:
    if not named:
        return "The estimand has no names: have `truth` return a dict keyed by target."
    return f"The estimand's targets are {', '.join(named)}: key the results by those names."


def _by_name(part: Named | dict[str, Tree]) -> dict[str, Tree]:
    return part if isinstance(part, dict) else dict(zip(part.names, part.values.T, strict=True))


def _output(name: str, beside: Container[str]) -> str:
    """Return the output that a name stands for, or the name itself if that output is given too."""
    output = SYNONYMS.get(python_name(name), name)
    return name if output in beside else output


def _by_output(part: Named | dict[str, Tree], targets: list[str]) -> dict[str, Tree]:
    parts = _by_name(part)
    return {k if k in targets else _output(k, parts): column for k, column in parts.items()}


def layout_of(tree: Tree) -> Layout:
    if isinstance(tree, dict):
        return {name: layout_of(part) for name, part in tree.items()}
    return {name: {} for name in tree.names} if isinstance(tree, Named) else {}


def merged(earlier: Layout, later: Layout) -> Layout:
    """Join two layouts in order of first appearance, which no cut of the replicates changes."""
    if earlier == later:
        return earlier
    return {name: merged(earlier.get(name, {}), later.get(name, {})) for name in earlier | later}


def names_in(layout: Layout) -> list[str]:
    return [name for key, inner in layout.items() for name in (key, *names_in(inner))]


def _column(part: Tree, key: str) -> np.ndarray:
    if isinstance(part, dict):
        raise Malformed(f"a dict or list under `{key}`, where a number or a vector belongs")
    values = part.values if isinstance(part, Named) else part
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def _checked(columns: Columns, target: str, truths: Truths) -> Columns:
    """Refuse outputs that do not fit their target, and add its truth to the rest."""
    truth = truths.get(target)
    size = truth.shape[1] if truth is not None and truth.ndim == 2 else 1
    for key, column in list(columns.items()):
        if key in _TAKEN:
            raise Malformed(
                f"a number named `{key}`, a name that twinsim uses. Rename it, as `outputs` in the "
                "config can, or use one of "
                f"{', '.join(OUTPUTS)}"
            )
        found = column.shape[1] if column.ndim == 2 else 1
        expected = size if key in OUTPUTS else 1
        stray = key == "estimate" and truth is None and bool(truths)
        if found == expected and not stray:
            continue
        if np.isnan(column).all():  # a lone NaN stands for any undefined result
            del columns[key]
        elif stray:
            raise Malformed(f"an estimate for no target. {_targets_are([t for t in truths if t])}")
        elif found == 1 and key != "estimate":
            columns[key] = np.repeat(column[:, None], size, axis=1)
        else:
            raise Malformed(
                f"{found} values for `{key}`, where the estimand calls for {expected}. Return "
                f"several outputs or targets as a dict, with keys such as {', '.join(OUTPUTS)}"
            )
    for bound, other in (("lower", "upper"), ("upper", "lower")):
        if bound in columns and other not in columns:
            columns[other] = np.full_like(columns[bound], np.nan)
    if columns and truth is not None:
        columns["truth"] = truth
    return columns
