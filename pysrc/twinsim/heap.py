"""Keeping the memory of working arrays in hand between blocks of replicates."""

from functools import cache

import numpy as np


@cache
def keep_heap() -> None:
    """Stop glibc from returning working arrays to the system, which doubles a block's time.

    Once a large block has been freed, glibc keeps that much in hand for the rest of the process.
    With another C library this does nothing.
    """
    np.empty(30 << 20, np.uint8)
