"""Bringing outputs into one form, where their signs or the labels of their groups are arbitrary.

Each side is changed by its own values alone, so this also serves where the draws do not pair.
"""

from dataclasses import replace

import numpy as np

from twinsim.ports.values.pairs import Output


def with_usual_signs(outputs: list[Output]) -> list[Output]:
    """Each vector, or column of a matrix, turned so that its first large element is positive.

    Single numbers are the elements of one vector that was split by name, and turn together.
    """
    pairs = {x.name: (x.r, x.python) for x in outputs if x.r is not None and x.python is not None}
    turned = {name: (_turned(r), _turned(python)) for name, (r, python) in pairs.items()}
    if singles := {name: x for name, x in pairs.items() if x[0].size == x[1].size == 1}:
        r, python = (_turned(np.concatenate(side)) for side in zip(*singles.values(), strict=True))
        turned |= {name: (r[[at]], python[[at]]) for at, name in enumerate(singles)}
    return [Output(x.name, *turned.get(x.name, (x.r, x.python)), x.is_label) for x in outputs]


def _turned(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    sizes = np.nan_to_num(abs(values))
    # Not the largest, which may be tied; and an odd share, which no element is likely to hit.
    first = (sizes >= 0.618 * sizes.max(axis=0)).argmax(axis=0)
    return np.where(np.take_along_axis(values, first[None], 0) < 0, -values, values)


def in_order_of_appearance(outputs: list[Output]) -> list[Output]:
    """Number the groups 1, 2, 3 and so on as they first appear, so `[2, 2, 0]` is `[1, 1, 2]`.

    The longest outputs hold labels. A shorter one with a row for each group, such as the centres
    of clusters, has its rows put in the order of the first of those.
    """
    r, python = (_renumbered([getattr(x, side) for x in outputs]) for side in ("r", "python"))
    return [
        replace(x, r=one, python=other) for x, one, other in zip(outputs, r, python, strict=True)
    ]


def _renumbered(arrays: list[np.ndarray | None]) -> list[np.ndarray | None]:
    longest = max((x for x in arrays if x is not None), key=len, default=None)
    if longest is None:
        return arrays
    groups = _groups(longest)
    rows = [sorted(groups).index(label) for label in groups]

    def changed(array: np.ndarray) -> np.ndarray:
        if len(array) < len(longest):
            return array[rows] if len(array) == len(rows) else array
        numbers = {label: number for number, label in enumerate(_groups(array), 1)}
        found = [numbers.get(label, np.nan) for label in array.ravel().tolist()]
        return np.array(found, float).reshape(array.shape)

    return [None if array is None else changed(array) for array in arrays]


def _groups(labels: np.ndarray) -> list[str | float]:
    return list(dict.fromkeys(x for x in labels.ravel().tolist() if x is not None and x == x))
