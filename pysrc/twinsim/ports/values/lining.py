"""Lining up what R returned with what Python returned, as named pairs of arrays.

Containers need not be of one kind: a named vector pairs with a dict, a list with a tuple, a data
frame with a dict of columns or a matrix. Labels, where both sides have them, must agree. Whatever
is left out is noted, with the reason.
"""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import TypeVar

import numpy as np

from twinsim.errors import InputError
from twinsim.names import python_name
from twinsim.ports.values import labels, objects, shapes
from twinsim.ports.values.pairs import PYTHON, WHOLE_RESULT, Output, R, Selection
from twinsim.ports.values.symmetries import in_order_of_appearance, with_usual_signs
from twinsim.ports.values.trees import CODE, Group, Leaf, Opaque, Tree, as_label

_LONG = 20  # An unnamed list of more items than this holds replicates, not distinct outputs.
Part = TypeVar("Part", bound=Tree)


class Skip(Enum):
    """Why something was not compared, or not in full, as a note says it."""

    AS_ASKED = "Not compared, as asked: {}."
    R_ALONE = "Not compared, since only R returns them: {}."
    PYTHON_ALONE = "Not compared, since only Python returns them: {}."
    CODE = "Not compared, being code: {}."
    PROSE = "Not compared, being text for printing: {}."
    ATTRIBUTE = "Not compared, being attributes of R's result: {}."
    OBJECT_FIELD = "Not compared, being fields of Python's object alone: {}."
    R_LABELS = "Not compared, being labels that only R gives: {}."
    PYTHON_LABELS = "Not compared, being labels that only Python gives: {}."
    ORDER = "The terms in {} come in another order, and were paired by name."
    KEY_ORDER = (
        "The keys of {} are not in R's order, and were paired by name. If the order counts, "
        "return a Series."
    )
    SET = "Compared in any order, being a set in Python: {}."
    SIGN = "Compared up to sign, as asked: {}."
    RELABELLED = "Compared up to the labels of the groups, as asked: {}."


class Lineup:
    """`outputs` by name; `skipped` as pairs of a reason and a name; `paths` of all seen."""

    def __init__(self, r: Tree, python: Tree, selection: Selection, path: str = "") -> None:
        self.outputs: dict[str, Output] = {}
        self.skipped: dict[tuple[Skip, str], None] = {}
        self.paths: list[str] = []
        if selection.names and not path:
            top = (name for x in (r, python) if not isinstance(x, Opaque) for name in x.names)
            selection = replace(selection, top_fields=tuple(top))
        self._selection = selection
        self._signless: dict[str, list[Output]] = {}
        self._relabelled: list[Output] = []
        self._pair(path, r, python)
        if self._relabelled:
            self.outputs |= {x.name: x for x in in_order_of_appearance(self._relabelled)}
        for group in self._signless.values():
            self.outputs |= {output.name: output for output in with_usual_signs(group)}

    def _skip(self, reason: Skip, name: str) -> None:
        self.skipped[reason, name or WHOLE_RESULT] = None

    def _counts(self, path: str) -> bool:
        self.paths.append(path)
        if not (counts := self._selection.counts(path)):
            self._skip(Skip.AS_ASKED, path)
        return counts

    def _add(self, output: Output) -> None:
        while output.name in self.outputs:  # Or one would hide the other.
            output = replace(output, name=f"{output.name}'")
        self.outputs[output.name] = output
        signless = self._selection.picking(self._selection.up_to_sign, output.name)
        if signless and not output.has_text:
            self._skip(Skip.SIGN, signless[0])
            self._signless.setdefault(signless[0], []).append(output)
        relabelled = self._selection.picking(self._selection.up_to_labels, output.name)
        if relabelled and not output.is_label:
            self._skip(Skip.RELABELLED, relabelled[0])
            self._relabelled.append(output)

    def _add_labels(self, kind: str, path: str, r: tuple[str, ...], python: list[str]) -> None:
        """They count wherever any of the values that they label may."""
        name, ignore = f"{kind}({path or WHOLE_RESULT})", self._selection.ignore
        self.paths += name, kind
        if name in ignore or kind in ignore:
            self._skip(Skip.AS_ASKED, name)
        else:
            self._add(Output(name, np.array(r, object), np.array(python, object), is_label=True))

    def _pair(self, path: str, r: Tree | None, python: Tree | None) -> None:
        has_code = _is_code(r) or _is_code(python)
        if has_code and (python is None or isinstance(r, Opaque)):
            self.paths.append(path)
            self._skip(Skip.CODE, path)
        elif not self._may_count(path, r, python):
            self._counts(path)
        elif r is None or python is None:
            self._lacking(path, r, python)
        elif isinstance(python, Opaque):
            self._with_object(path, r, python)
        elif not isinstance(r, Opaque):
            self._containers(path, *self._attributes(path, r, python))

    def _may_count(self, path: str, *sides: Tree | None) -> bool:
        if self._selection.counts(path):
            return True
        if self._selection.picking(self._selection.ignore, path):
            return False
        return not path or any(self._holds_choice(path, side) for side in sides)

    def _holds_choice(self, path: str, part: Tree | None) -> bool:
        """Whether the user's choice of outputs names something inside this part."""
        if not isinstance(part, Leaf | Group) or not self._selection.names:
            return False
        names, pick = self._selection.names, self._selection.picking
        outer = set(pick(names, path))
        items = part.items if isinstance(part, Group) else [None] * len(part.names)
        return any(
            set(pick(names, inner)) - outer or self._holds_choice(inner, item)
            for inner, item in zip(_paths(path, part.names, len(items)), items, strict=True)
        )

    def _lacking(self, path: str, r: Tree | None, python: Tree | None) -> None:
        if python is None and isinstance(r, Leaf) and r.is_null:
            return  # For R, a field that is NULL and one that is absent are the same.
        self.paths.append(path)
        self._add(Output(path, _any_array(r), _any_array(python)))

    def _with_object(self, path: str, r: Tree, python: Opaque) -> None:
        if isinstance(r, Leaf) and r.values.ndim == 1 and len(r.names) > 1:
            r = shapes.split(r, -1)
        by_name = isinstance(r, Group) and _keyed(r)
        if python.value is None or not (by_name or objects.own_fields(python.value)):
            kind = "function" if python.kind == CODE else python.kind
            raise InputError(
                f"The port returns a value of type {kind}{f' as `{path}`' if path else ''}, which "
                "cannot be compared with R's. "
                "Return numbers, strings, arrays, lists, dicts or data frames."
            )
        if isinstance(r, Group) and by_name:
            fields, left = objects.read_fields(python.value, r, self._selection.rename)
            if fields.items or not isinstance(python.value, tuple):
                for name in left:
                    self._skip(Skip.OBJECT_FIELD, _inside(path, name))
                return self._groups(path, r, fields, by_name=True)
        self._pair(path, r, objects.as_container(python.value))

    def _attributes(self, path: str, r: Leaf | Group, python: Leaf | Group) -> tuple[Tree, Tree]:
        """A dict may hold R's attributes beside the value itself."""
        names = tuple(r.attributes)
        places: list[int | None] = [None] * len(names)
        rest: Tree = python
        if names and isinstance(r, Leaf) and isinstance(python, Group) and _keyed(python):
            found = labels.matched(names, python.names, self._selection.rename, fields=True)
            others = [item for at, item in enumerate(python.items) if at not in found]
            if len(others) == 1:
                places, rest = found, others[0]
        for name, at in zip(names, places, strict=True):
            if at is not None and isinstance(python, Group):
                self._pair(_inside(path, name), r.attributes[name], python.items[at])
            elif self._selection.counts(path):
                self._skip(Skip.ATTRIBUTE, _inside(path, name))
        return replace(r, attributes={}) if names else r, rest

    def _containers(self, path: str, r: Tree, python: Tree) -> None:
        if _is_wrapped_table(r) and isinstance(r, Group) and getattr(python, "rows", None):
            r = r.items[0]  # The summary of an `aov` is a list of one table.
        if isinstance(r, Group) and isinstance(python, Leaf) and r.rows is not None:
            python = python.frame or python
        if isinstance(r, Group) and isinstance(python, Group):
            r, python = shapes.by_column(r, python), shapes.by_column(python, r)
            if not (r.names or python.names) and max(len(r.items), len(python.items)) > _LONG:
                r, python = self._gathered(path, r, python)
        elif isinstance(r, Leaf) and isinstance(python, Group):
            self._note_key_order(path, r, python)
            r, python = shapes.reconciled(r, python)
        elif isinstance(r, Group) and isinstance(python, Leaf):
            python, r = shapes.reconciled(python, r)
        if isinstance(r, Group) and isinstance(python, Group):
            self._groups(path, r, python)
        elif isinstance(r, Leaf) and isinstance(python, Leaf):
            self._leaves(path, r, python)
        elif isinstance(r, Opaque) or isinstance(python, Opaque):
            self._pair(path, r, python)
        else:
            r, python = (x if isinstance(x, Group) else Group([x]) for x in (r, python))
            self._containers(path, r, python)

    def _gathered(self, path: str, r: Group, python: Group) -> tuple[Tree, Tree]:
        """The first item whose labels disagree keeps them as outputs, since gathering would not."""
        if not (gathered := shapes.gathered(r, python)):
            return r, python
        for at, (one, other) in enumerate(zip(r.items, python.items, strict=False), 1):
            theirs, ours = shapes.inner_labels(one), shapes.inner_labels(other)
            if theirs and ours and theirs != ours:
                item = Lineup(one, other, self._selection, f"{path}[[{at}]]")
                self.paths += item.paths
                self.skipped |= {key: None for key in item.skipped if key[0] is Skip.AS_ASKED}
                labelling = (x for x in item.outputs.values() if x.is_label)
                if unequal := [x for x in labelling if x.fingerprint[R] != x.fingerprint[PYTHON]]:
                    self.outputs |= {output.name: output for output in unequal}
                    break
        return gathered

    def _note_key_order(self, path: str, r: Leaf, python: Group) -> None:
        """A dict pairs by name, but a vector may be a ranking, whose order is the result."""
        if r.values.ndim == 1 and r.names and _keyed(python):
            places = labels.matched(r.names, python.names, self._selection.rename, fields=True)
            found = [at for at in places if at is not None]
            if found != sorted(found):
                self._skip(Skip.KEY_ORDER, path)

    def _groups(self, path: str, r: Group, python: Group, by_name: bool = False) -> None:
        rename = self._selection.rename
        if python.index and r.names:
            columns = python.index.names + python.names
            found = labels.matched(r.names, columns, rename, fields=True)
            if set(range(len(python.index.names))) <= set(found):
                python = Group(python.index.items + python.items, columns)
        order = self._order("rownames", path, r.rows or (), python.rows or (), python.numbered)
        ours = [_reordered(item, order) for item in python.items]
        if _keyed(r) and not python.names and (names := _named_by_place(r, python, rename)):
            python, by_name = replace(python, names=names), True
        if not (by_name or (_keyed(r) and _keyed(python))):
            return self._by_position(path, r, replace(python, items=ours))
        places = labels.matched(r.names, python.names, {} if by_name else rename, fields=True)
        for name, item, place in zip(r.names, r.items, places, strict=True):
            is_prose = r.is_test and name in objects.PROSE and (by_name or place is None)
            if is_prose and not self._selection.only:
                self.paths.append(_inside(path, name))
                self._skip(Skip.PROSE, _inside(path, name))
            elif place is None:
                self._one_sided_field(_inside(path, name), item, None)
            else:
                self._pair(_inside(path, name), item, ours[place])
        for at in sorted(set(range(len(ours))) - set(places)):
            self._one_sided_field(_inside(path, python.names[at]), None, ours[at])

    def _one_sided_field(self, path: str, r: Tree | None, python: Tree | None) -> None:
        """A field that the user has asked for by name must be there, even with `shared`."""
        selection, part = self._selection, r or python
        is_asked_for = selection.only and selection.picking(selection.only, path)
        is_optional = selection.shared and selection.counts(path) and not is_asked_for
        if is_optional and part and not (_is_code(part) or _is_null(part)):
            self.paths.append(path)
            self._skip(Skip.R_ALONE if r else Skip.PYTHON_ALONE, path)
        else:
            self._pair(path, r, python)

    def _by_position(self, path: str, r: Group, python: Group) -> None:
        """Pair two containers of which at least one has no names to pair by."""
        size = max(len(r.items), len(python.items))
        paths = _paths(path, r.names or python.names, size)
        if len(r.items) != len(python.items) and _keyed(r) != _keyed(python):
            self._fields_with_values(path, r, python)
        else:
            self._one_sided(f"names({path or WHOLE_RESULT})", r.names, python.names)
            for inner, one, other in itertools.zip_longest(paths, r.items, python.items):
                self._pair(inner, one, other)

    def _fields_with_values(self, path: str, r: Group, python: Group) -> None:
        """Pair one side's named fields with another number of unnamed values, if that is no guess.

        The values may stand for the fields that the user chose, or for all that hold data.
        """
        named, unnamed = (r, python) if _keyed(r) else (python, r)
        fields = {_inside(path, name): x for name, x in zip(named.names, named.items, strict=True)}
        data = [inner for inner, x in fields.items() if not _is_code(x)]
        present = [inner for inner in data if not _is_null(fields[inner])]
        chosen = [inner for inner in present if self._may_count(inner, fields[inner])]
        items = unnamed.items
        if len(items) == 1 != len(chosen) and isinstance(items[0], Leaf):
            items = shapes.split(items[0], -1).items  # A vector is not one field, but may be many.
        fitting = [each for each in (chosen, present, data) if len(each) == len(items)]
        if not fitting:
            self.paths += fields
            mismatch = _cannot_pair(path, len(items), chosen, named is r)
            counts = [np.zeros(len(chosen if side is named else items)) for side in (r, python)]
            self._add(Output(path, counts[0], counts[1], mismatch=mismatch))
            return
        self._one_sided(f"names({path or WHOLE_RESULT})", r.names, python.names)
        values = dict(zip(fitting[0], items, strict=True))
        for inner, item in fields.items():
            other = values.get(inner)
            self._pair(inner, *((item, other) if named is r else (other, item)))

    def _leaves(self, path: str, r: Leaf, python: Leaf) -> None:
        if self._holds_choice(path, r) or (not r.names and self._holds_choice(path, python)):
            return self._groups(path, shapes.split(r, -1), shapes.split(python, -1))
        if self._selection.shared and not path and _have_other_names(r, python):
            return self._groups(path, shapes.split(r, -1), shapes.split(python, -1))
        if not self._counts(path):
            return
        if python.is_set and r.values.ndim == 1 and r.values.size > 1:
            self._skip(Skip.SET, path)
            keys = r.values if r.values.dtype == float else r.values.astype(str)
            r = replace(r, values=r.values[np.argsort(keys)])
        is_relabelled = self._selection.picking(self._selection.up_to_labels, path)
        if r.levels is not None and python.levels is not None and not is_relabelled:
            self._add_labels("levels", path, r.levels, list(python.levels))
        # A matrix of one column is a vector, whose names are those of its rows.
        names = r.rows if r.values.shape[1:] == (1,) and python.values.ndim == 1 else r.names
        if python.values.ndim == 1 and r.values.size > 1:
            order = self._order("names", path, names, python.names, python.numbered)
            python = _reordered(python, order)
        elif python.names and r.names:
            self._order("names", path, r.names, python.names, python.numbered)
        elif r.values.size > 1:
            self._one_sided(f"dimnames({path or WHOLE_RESULT})", r.rows + r.names, python.names)
        self._add(Output(path, _comparable(r, python), _comparable(python, r)))

    def _one_sided(self, name: str, r: tuple[str, ...], python: tuple[str, ...]) -> None:
        if any(r) != any(python):
            self._skip(Skip.R_LABELS if any(r) else Skip.PYTHON_LABELS, name)

    def _order(
        self, kind: str, path: str, r: tuple[str, ...], python: tuple[str, ...], numbered: str
    ) -> list[int] | None:
        """Compares labels. Returns the order that brings Python's values under R's, if any does."""
        name = f"{kind}({path or WHOLE_RESULT})"
        if numbered and not (r and labels.are_numbers(r)):
            python = ()
        if not (any(r) and any(python)) or "" in r:
            self._one_sided(name, r, () if any(r) else python)
            return None
        places = labels.matched(r, python, self._selection.rename)
        spelt = dict(zip(places, r, strict=True))
        as_r = [spelt.get(at, label) for at, label in enumerate(python)]
        order = [at for at in places if at is not None]
        complete = len(order) == len(r) == len(python)
        if numbered == "positions" and labels.count_from_zero(r, python):
            as_r, complete = list(r), False
        # The order can be the very result, as in a ranking; but that of a model's terms is not.
        elif complete and labels.are_terms(r, python) and as_r != list(r):
            self._skip(Skip.ORDER, name)
            as_r = list(r)
        self._add_labels(kind, path, r, as_r)
        return order if complete else None


def _cannot_pair(path: str, values: int, fields: list[str], r_has_names: bool) -> str:
    named, unnamed = ("R", "Python") if r_has_names else ("Python", "R")
    where = f"In `{path}`, " if path else ""
    shown = ", ".join(f"`{name}`" for name in fields[:8]) + (", …" if len(fields) > 8 else "")
    ours = "1 unnamed value" if values == 1 else f"{values} unnamed values"
    theirs = "1 field" if len(fields) == 1 else f"{len(fields)} fields"
    return (
        f"{where}{unnamed}'s {ours} cannot pair with {named}'s {theirs}: {shown}. Name the "
        f"values, or choose as many fields with --only, which then pair in {named}'s order."
    )


def _have_other_names(r: Leaf, python: Leaf) -> bool:
    """Whether two named vectors hold fields, of which one side has more than the other."""
    are_vectors = r.values.ndim == python.values.ndim == 1
    are_named = bool(r.names and python.names) and not python.numbered
    return are_vectors and are_named and len(r.names) != len(python.names)


def _is_wrapped_table(r: Tree) -> bool:
    is_single = isinstance(r, Group) and not r.names and len(r.items) == 1
    return is_single and isinstance(r, Group) and getattr(r.items[0], "rows", None) is not None


def _named_by_place(r: Group, python: Group, rename: Mapping[str, str]) -> tuple[str, ...]:
    """Return names for unnamed values, if the user has renamed fields to places, as in `p=1`."""
    places = {python_name(old): int(new) for old, new in rename.items() if new.isdecimal()}
    names = {places[python_name(x)]: x for x in r.names if python_name(x) in places}
    return tuple(names.get(at, f"[{at}]") for at in range(len(python.items))) if names else ()


def _is_code(part: Tree | None) -> bool:
    return isinstance(part, Opaque) and part.kind == CODE


def _is_null(part: Tree) -> bool:
    return isinstance(part, Leaf) and part.is_null


def _reordered(part: Part, order: list[int] | None) -> Part:
    if order is None or not isinstance(part, Leaf) or len(part.values) != len(order):
        return part
    return replace(part, values=part.values[order])


def _comparable(leaf: Leaf, other: Leaf) -> np.ndarray:
    values = leaf.values
    if leaf.is_null and (other.is_null or not other.values.size):
        return np.zeros(0)
    if values.dtype == float and other.levels is not None:  # A factor of numbers, or of logicals.
        as_type = bool if set(other.levels) <= {"TRUE", "FALSE"} else float
        values = np.array([as_label(as_type(x)) if x == x else None for x in values.flat], object)
    return np.atleast_1d(values.squeeze()) if values.size else np.zeros(0)


def _inside(path: str, name: str) -> str:
    return f"{path}${name}" if path else name


def _paths(path: str, names: tuple[str, ...], size: int) -> list[str]:
    distinct = len(set(names)) == len(names)
    return [
        _inside(path, names[at]) if distinct and at < len(names) else f"{path}[[{at + 1}]]"
        for at in range(size)
    ]


def _keyed(part: Group) -> bool:
    """Whether every item has a name of its own."""
    usable = {python_name(name) for name in part.names if name and not name.startswith("[[")}
    return 0 < len(usable) == len(part.names)


def _any_array(part: Tree | None) -> np.ndarray | None:
    if isinstance(part, Leaf):
        return part.values
    return None if part is None else np.zeros(len(part.items) if isinstance(part, Group) else 1)
