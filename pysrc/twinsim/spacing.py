"""Choosing a few items that stand for many."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def spread(items: Sequence[Any] | np.ndarray, limit: int) -> list[Any]:
    """Return at most `limit` items, evenly spaced from the first to the last, and at least one."""
    places = np.linspace(0, len(items) - 1, min(max(limit, 1), len(items))).round().astype(int)
    return [items[place] for place in places]
