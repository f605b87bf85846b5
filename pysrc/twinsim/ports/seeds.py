"""Seeds: those that a check derives from its own, and those among a routine's arguments."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from typing import Any


def derived_seed(*parts: object) -> int:
    """A seed that both R and NumPy accept."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:4]) >> 1


@cache
def is_seed_name(name: str) -> bool:
    return bool(re.search(r"(?i)(^|[._]|^r|^i|^my|^rng|^random|^set)seed\d?$|^random.state$", name))


def seed_names(args: Mapping[str, Any]) -> list[str]:
    return [name for name, value in args.items() if is_seed_name(name) and type(value) is int]


def later_seeds(args: Mapping[str, Any], steps: int) -> dict[str, Any]:
    """The arguments that are seeds, each moved on by some steps."""
    return {name: args[name] + steps for name in seed_names(args)}
