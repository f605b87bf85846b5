"""Turning arrays into containers and back, so that two results can be walked side by side."""

from dataclasses import replace

import numpy as np

from twinsim.ports.values.trees import Group, Leaf, Tree, tree


def split(leaf: Leaf, axis: int) -> Group:
    parts = [Leaf(np.atleast_1d(part)) for part in np.moveaxis(leaf.values, axis, 0)]
    if axis == 0 and leaf.values.ndim > 1:
        return Group([replace(part, names=leaf.names) for part in parts], leaf.rows)
    return Group([*parts], leaf.names, leaf.rows or None)


def reconciled(leaf: Leaf, group: Group) -> tuple[Tree, Tree]:
    """An array and a container in one form, where there is a natural one."""
    if not group.items:
        return leaf, Leaf(np.zeros(0))
    if not group.names and group.rows is None and (stacked := _stacked(group)):
        return leaf, stacked
    first = group.items[0]
    if len(group.items) == 1 and not leaf.names:
        return leaf, first
    if leaf.values.ndim == 1 and isinstance(first, Leaf) and first.values.size > 1:
        return leaf, group
    named_as_rows = bool(leaf.rows) and set(group.names) == set(leaf.rows) != set(leaf.names)
    by_columns = group.rows is not None or (bool(leaf.names) and not named_as_rows)
    return split(leaf, -1 if by_columns or len(leaf.values) != len(group.items) else 0), group


def _stacked(group: Group) -> Leaf | None:
    parts = [_stacked(x) if isinstance(x, Group) and not x.names else x for x in group.items]
    leaves = [part for part in parts if isinstance(part, Leaf) and not part.attributes]
    if len(leaves) < len(parts) or len({leaf.values.shape for leaf in leaves}) != 1:
        return None
    values = np.stack([leaf.values for leaf in leaves])
    values = values[:, 0] if values.shape[1:] == (1,) else values
    made = tree(values)
    if not isinstance(made, Leaf):
        return None
    alike = len({leaf.names for leaf in leaves}) == 1 and values.ndim > 1
    return replace(made, names=leaves[0].names) if alike else made


def by_column(group: Group, other: Group) -> Group:
    """A list of records as a group of columns, if the other side is one."""
    return _transposed(group) or group if other.rows is not None and not group.names else group


def _transposed(group: Group) -> Group | None:
    records = [split(x, -1) if isinstance(x, Leaf) and x.names else x for x in group.items]
    groups = [record for record in records if isinstance(record, Group)]
    if len(groups) < len(records) or len({x.names for x in groups}) != 1 or not groups[0].names:
        return None
    columns = [Group([*items]) for items in zip(*(x.items for x in groups), strict=True)]
    return Group([_stacked(column) or column for column in columns], groups[0].names)


def gathered(r: Group, python: Group) -> tuple[Tree, Tree] | None:
    """Two long lists as a few long arrays; None unless both then have one form."""
    one, other = _gathered(r), _gathered(python)
    return (one, other) if one and other and type(one) is type(other) else None


def _gathered(group: Group) -> Tree | None:
    if whole := _transposed(group) or _stacked(group):
        return whole
    leaves = [item.values for item in group.items if isinstance(item, Leaf)]
    if len(leaves) < len(group.items) or not leaves or max(x.ndim for x in leaves) > 1:
        return None
    return tree({"(lengths)": [len(x) for x in leaves], "(values)": np.concatenate(leaves)})


def inner_labels(part: Tree) -> list[tuple[str, ...]]:
    """All the labels of elements, rows and levels within a part. Gathering drops these."""
    if isinstance(part, Leaf):
        return [labels for labels in (part.names, part.rows, part.levels) if labels]
    if not isinstance(part, Group):
        return []
    found = [labels for item in part.items for labels in inner_labels(item)]
    return [part.rows, *found] if part.rows else found
