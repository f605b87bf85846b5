"""A check that ends with no verdict."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from twinsim.errors import InputError, TwinsimError

FAILED = 2  # Its exit status is never 1, which says that the port differs.


class NeedsOptions(InputError):
    """A check cannot start as it was asked for, and may with these further `options`."""

    def __init__(self, message: str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.options = options or {}


def as_message(error: Exception) -> str:
    if isinstance(error, TwinsimError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"the check itself failed, which says nothing about the port: {error!r}, in "
        f"{Path(place.filename).name}, line {place.lineno}. Please report this."
    )
