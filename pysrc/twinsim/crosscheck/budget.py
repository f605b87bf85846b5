"""Each check's share of the chance that a right study is said to differ."""

import math
from typing import NamedTuple


class _Budget(NamedTuple):
    theory: float
    independent: float
    drawing_methods: float
    routines: float


# Each study has one chance in 10,000, so that its verdicts do not depend on the other studies.
BUDGET = _Budget(theory=4e-5, independent=4e-5, drawing_methods=1e-5, routines=1e-5)


def share_of(alpha: float, checks: int) -> float:
    """Divide a chance among some checks.

    Their number is rounded up to a power of ten, so one more seldom makes the others run again.
    """
    return alpha / 10 ** math.ceil(math.log10(max(checks, 10)))
