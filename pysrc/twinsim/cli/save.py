"""One replicate's data as a file, in the format that its name asks for."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.errors import InputError
from twinsim.files import replacing
from twinsim.r.session import RSession
from twinsim.results.write import write_csv


def save_data(data: Any, path: Path, session: Callable[[], RSession]) -> None:
    kind = path.suffix.lower()
    if kind not in (".csv", ".rds", ".npz", ".pkl"):
        raise InputError(f"{path.name}: name a .csv, .rds, .npz or .pkl file.")
    if path.exists():
        raise InputError(f"{path} exists. Delete it, or choose another name.")
    has_names = isinstance(data, dict) or hasattr(data, "columns")
    parts = {str(key): data[key] for key in data} if has_names else {"data": data}
    with replacing(path) as scratch:
        if kind == ".rds":
            session().call("saveRDS", data, scratch)
        elif kind == ".pkl":
            scratch.write_bytes(pickle.dumps(data))
        elif kind == ".npz":
            with scratch.open("wb") as file:
                np.savez(file, **parts)
        else:
            _save_csv(_as_columns(parts), scratch)


def _save_csv(columns: dict[str, list[Any]], path: Path) -> None:
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, list(columns), rows)


def _as_columns(parts: dict[str, Any]) -> dict[str, list[Any]]:
    """Lay the parts of the data side by side. A matrix `x` gives `x_1`, `x_2` and so on."""
    columns: dict[str, list[Any]] = {}
    for name, part in parts.items():
        array = np.atleast_1d(part)
        if array.ndim == 1:
            own = {name: array.tolist()}
        else:
            flat = array.reshape(len(array), -1)
            own = {f"{name}_{i}": column.tolist() for i, column in enumerate(flat.T, 1)}
        if twice := own.keys() & columns.keys():
            raise InputError(
                f"Two columns would be named `{min(twice)}`. Save the data as .rds, .npz or .pkl."
            )
        columns |= own
    if len(set(map(len, columns.values()))) > 1:
        raise InputError("The data's parts differ in length. Save them as .rds, .npz or .pkl.")
    return columns
