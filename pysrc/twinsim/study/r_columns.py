"""Data that R drew, read as arrays with a row for each replicate; see rsrc/bridge/columns.R."""

from typing import Any

import numpy as np

from twinsim.engine.functions import Group, NotColumnsError, as_factor


def read_groups(reply: str | list[dict[str, Any]]) -> list[Group]:
    """Read what `held_columns` returns."""
    if isinstance(reply, str):
        raise NotColumnsError(reply)
    groups = []
    for group in reply:
        positions = np.array(group["positions"], int)
        columns = (group["columns"] or {}).items()
        groups.append(Group(positions, {name: _array(c, len(positions)) for name, c in columns}))
    return groups


def is_one_plain_frame(reply: str | list[dict[str, Any]]) -> bool:
    """Tell whether the arrays are just those that stacking each replicate's frame would give."""
    if isinstance(reply, str) or len(reply) > 1 or not reply[0]["is_frame"]:
        return False
    columns = (reply[0]["columns"] or {}).values()
    return not any(column["is_matrix"] or _needs_mask(column) for column in columns)


def _needs_mask(column: dict[str, Any]) -> bool:
    """Integers and logicals arrive as floats if any is missing, and would lose their type."""
    return column["kind"] in ("integer", "logical") and column["values"].dtype.kind == "f"


def _array(column: dict[str, Any], count: int) -> np.ndarray:
    kind, values = column["kind"], column["values"].reshape(count, -1)
    if _needs_mask(column):
        filled = np.nan_to_num(values).astype(bool if kind == "logical" else int)
        return np.ma.masked_array(filled, np.isnan(values))
    if kind not in ("character", "factor", "ordered"):
        return values
    # R counts its levels from 1, which leaves the first place for what is missing.
    labels = np.array([np.nan, *column["levels"]], object)[np.nan_to_num(values).astype(int)]
    return labels if kind == "character" else as_factor(labels, column["levels"], kind == "ordered")
