"""A check that ends with no verdict."""

import traceback
from pathlib import Path

from twinsim.errors import TwinsimError

FAILED = 2  # Its exit status is never 1, which says that the port differs.


def as_message(error: Exception) -> str:
    if isinstance(error, TwinsimError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"the check itself failed, which says nothing about the port: {error!r}, in "
        f"{Path(place.filename).name}, line {place.lineno}. Please report this."
    )
