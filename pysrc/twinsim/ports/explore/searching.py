"""Letting Hypothesis generate inputs, and shrink the first one that shows a disagreement."""

import random
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample, Unsatisfiable

from twinsim.ports.explore.strategies import Inputs


def smallest(
    inputs: Inputs, disagrees: Callable[[dict[str, Any]], bool], count: int, seed: int
) -> dict[str, Any] | None:
    """Tries about `count` inputs. `disagrees` must give the same answer if asked again."""
    allowed = inputs.strategy()
    options = settings(
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # Hypothesis would leave a folder of its own in the user's.
    with tempfile.TemporaryDirectory() as home, warnings.catch_warnings(action="ignore"):
        set_hypothesis_home_dir(home)
        try:
            with suppress(NoSuchExample, Unsatisfiable):
                return find(allowed, disagrees, settings=options, random=random.Random(seed))
        finally:
            set_hypothesis_home_dir(None)
    return None
