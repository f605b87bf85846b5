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
    keyed = isinstance(data, dict) or hasattr(data, "columns")
    parts = {str(key): data[key] for key in data} if keyed else {"data": data}
    with replacing(path) as scratch:
        if kind == ".rds":
            session().call("saveRDS", data, scratch)
        elif kind == ".pkl":
            scratch.write_bytes(pickle.dumps(data))
        elif kind == ".npz":
            with scratch.open("wb") as binary:
                np.savez(binary, **parts)
        else:
            columns = _columns(parts)
            rows = (
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            )
            with scratch.open("w", encoding="utf-8", newline="") as text:
                write_csv(text, list(columns), rows)


def _columns(parts: dict[str, Any]) -> dict[str, list[Any]]:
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
