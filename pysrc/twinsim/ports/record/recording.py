"""The R side of a check as a file, so that the check runs where there is no R.

The file is JSON. Its `cases` each hold arguments and R's replies to numbered calls: first the given
arguments, then any generated ones. `sources` has a hash of each file that R read. Nothing depends
on how the JSON is spelt, so a formatter may rewrite it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.files import read_text, write_text
from twinsim.ports.original.interface import Branch, Detail, Profile, Reply
from twinsim.ports.original.r_sources import MARK
from twinsim.ports.record import storage, version_1
from twinsim.ports.record.freshness import Sources, describe_sources
from twinsim.ports.values.trees import Tree

VERSION = 2
MOST_BYTES = 50_000_000
_MOST_FORMATTED = 10 * MOST_BYTES  # Indentation makes a file several times as large.


def _checksum(text: str) -> str:
    """Of all but the checksum itself, with numbers and keys in one spelling and order."""
    content = json.loads(text, parse_float=_as_number)
    content.pop("checksum", None)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _as_integer(text: str) -> float | int:
    return -0.0 if text == "-0" else int(text)


def _as_number(text: str) -> float | int:
    number = float(text)
    return int(number) if number.is_integer() else number


class RecordedOriginal:
    def __init__(self, profile: Profile, case: Mapping[str, Any]) -> None:
        self.profile, self._case = profile, case
        self.args: Mapping[str, Any] = storage.to_value(case["args"])
        self.most_calls, self.last_with_draws = len(case["calls"]) - 1, case["taped"]
        self._is_constant = not self.most_calls  # A function that does not draw has one call.
        if self._is_constant:
            self.most_calls = self.last_with_draws = 10**9
        self._replies = lru_cache(6)(lambda key, index: storage.to_reply(case[key][index]))
        first = self.run(0, "sites")
        self.is_random, self.sets_seed = first.draw_log.random, first.seeded

    def run(self, index: int, detail: Detail) -> Reply:
        if detail == "as seeded":
            return self._replies("as_seeded", index)
        return self._replies("calls", self._place(index))

    def _place(self, index: int) -> int:
        return 0 if self._is_constant else index

    def with_args(self, args: Mapping[str, Any]) -> None:
        return None

    def typed_args(self) -> Mapping[str, Any]:
        return self.args

    def movement(self, index: int) -> Tree | None:
        found = self._case["calls"][self._place(index)].get("wobble")
        return storage.to_tree(found) if found else None

    def tightened(self, index: int) -> None:
        return None


@dataclass(frozen=True)
class Recording:
    path: Path
    content: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Recording":
        if path.is_file() and path.stat().st_size > _MOST_FORMATTED:
            raise InputError(f"{path} is too large to be a recording.")
        text = read_text(path)
        try:
            content = json.loads(text, parse_int=_as_integer)
            version = content[MARK]
            if version == 1:
                content = version_1.as_written(content)
            elif version == VERSION and content.get("checksum") != _checksum(text):
                content = None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise InputError(f"{path} is not a whole recording. Make one with --record.") from None
        if version not in (1, VERSION):
            raise InputError(
                f"{path} is a recording of version {version}, and this twinsim reads versions up "
                f"to {VERSION}. Upgrade twinsim, or record it again."
            )
        if content is None:
            raise InputError(f"{path} was changed after it was recorded. Record it again.")
        return cls(path, content)

    def originals(self) -> list[RecordedOriginal]:
        """For the given arguments, and then for each generated input."""
        try:
            about = self.content["function"]
            recorded = [Branch(*each) for each in about["branches"]]
            branches = Sources(self.path, self.content).relocated(recorded)
            defaults = storage.to_value(about["defaults"])
            profile = Profile(about["name"], defaults, frozenset(about["words"]), branches)
            return [RecordedOriginal(profile, case) for case in self.content["cases"]]
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            raise InputError(f"{self.path} is damaged. Record it again.") from None

    def freshness(self) -> str:
        """A remark on where it comes from. Stops if R's source has changed since."""
        sources = Sources(self.path, self.content)
        sources.refuse_if_stale()
        versions = ", ".join(f"{name} {x}" for name, x in self.content["versions"].items())
        remark = f"R's side was recorded, with {versions}."
        if absent := sources.absent():
            remark += f" Whether it is stale is not known, since {', '.join(absent)} is not there."
        return remark


def write_recording(
    path: Path,
    profile: Profile,
    cases: list[dict[str, Any]],
    files: Iterable[Path],
    folders: Iterable[Path],
    **about: Any,
) -> None:
    """`folders` are those in which a new R file would change the function."""
    content = {
        MARK: VERSION,
        **describe_sources(path, files, folders, profile.branches),
        **about,
        "function": {
            "name": profile.name,
            "defaults": storage.from_value(profile.defaults),
            "words": sorted(profile.words),
            "branches": profile.branches,
        },
    }
    content["checksum"] = _checksum(json.dumps(content | {"cases": cases}))
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    # One call to a line, so that git's differences stay small.
    text = json.dumps(cases, separators=(",", ":")).replace(',{"value":', ',\n{"value":')
    text = text.replace('{"args":', '\n{"args":')
    write_text(path, "{" + ",\n".join([*lines, f'"cases": {text}']) + "}\n")
    Recording.read(path)  # Or a file that cannot be read would show only where there is no R.
