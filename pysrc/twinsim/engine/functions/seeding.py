"""Telling a seed that spoils replicates from one that does no harm, by what the code does.

A function that seeds a global generator gets a new start for its next replicate, so no replicate
ever follows from another. What is left to catch is a seed that is the same in every replicate.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from twinsim.engine.functions.base import Calls, Function
from twinsim.engine.functions.batch import numbers, same
from twinsim.engine.random.generators import Seeding, Site
from twinsim.errors import InputError

_MEND = "Remove the seed and use the usual generator (in Python, `rng`): twinsim seeds it."
_ALIKE = 32  # replicates that must all be the same before that is held against a function


class SeedGuard:
    """Judges the seeds that one function sets in one scenario.

    `attempt(data, stream)` makes a trial replicate. The two numbers pick its data and its random
    numbers, so that each can be changed while the other is held fixed.
    """

    def __init__(
        self, function: Function, where: str, attempt: Callable[[int, int], tuple[Any, Calls]]
    ) -> None:
        self._function = function
        self._where = where
        self._attempt = attempt
        self._varies = cache(self._seed_varies)

    def check(self, calls: Calls) -> None:
        """Refuse a fixed seed in a function that makes its own data, and warn of one elsewhere."""
        makes_data = not self._function.asks_for("data")
        for replicate, (site, _, _) in calls.seedings.items():
            if self._varies(site):
                continue
            if makes_data:
                raise self._refusal(site, "sets the same seed in every replicate")
            # With no line number, which would go stale in the store when a comment is added.
            text = f"`{site.code}` sets the same seed in every replicate, so all share their draws."
            warned = calls.problems.warned
            warned[replicate] = f"{text} {_MEND} {warned.get(replicate, '')}".strip()
        if makes_data and calls.seeded_at and self._is_constant:
            raise self._refusal(calls.seeded_at, "gives the same data whatever the seed")

    def _seed_varies(self, site: Site) -> bool:
        """Tell whether the seed follows the data or the stream, or the old state is put back."""
        first = self._seeding(data=0, stream=0)
        other_stream = self._seeding(data=0, stream=1)
        other_data = self._seeding(data=1, stream=2)
        follows_a_clock = self._seeding(data=0, stream=0) != first
        if not first or first.site != site or follows_a_clock:
            return False
        follows_the_stream = other_stream and other_stream.mark != first.mark
        follows_the_data = other_data and other_data.seed != first.seed
        return bool(follows_the_stream or follows_the_data)

    def _seeding(self, data: int, stream: int) -> Seeding | None:
        _, calls = self._attempt(data, stream)
        return calls.seedings.get(0)

    @cached_property
    def _is_constant(self) -> bool:
        """Tell whether all that it draws comes from a generator of its own with a fixed seed."""
        first, _ = self._attempt(0, 0)
        tries = (self._attempt(0, stream) for stream in range(_ALIKE))
        alike = all(not calls.drew and same(first, result, 0) for result, calls in tries)
        return alike and numbers(first).size > 0

    def _refusal(self, site: Site, fault: str) -> InputError:
        return InputError(f"In {self._where}, {self._function.place} {fault}, at {site}. {_MEND}")


def not_repeatable(function: Function, site: Site | None) -> InputError:
    mend = {
        "python": "Take every random number from the `rng` argument, give a process of its own a "
        "seed from `rng`,",
        "r": "Use R's generator, fork only after RNGkind(\"L'Ecuyer-CMRG\"),",
    }[function.language]
    return InputError(
        f"{function.place} gives different results from the same seed, at "
        f"{site or function.site}. Its replicates could be neither rebuilt nor trusted to be "
        f"independent. {mend} and keep no state between calls."
    )
