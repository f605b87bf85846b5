"""The R side of a check as a file, so that the check runs where there is no R.

The file is JSON. Its `cases` each hold arguments and R's replies to numbered calls: first the given
arguments or the harvested ones, then any generated ones. Its `refusals` hold arguments on which R
stopped with an error. `sources` has a hash of each file that R read. Nothing depends
on how the JSON is spelt, so a formatter may rewrite it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from twinsim.errors import InputError
from twinsim.files import read_text, write_text
from twinsim.ports.explore.domain import RecordedDomain, RSide
from twinsim.ports.original.interface import Branch, Detail, Profile, Reply
from twinsim.ports.original.r_sources import MARK
from twinsim.ports.record import storage, version_1
from twinsim.ports.record.freshness import Sources
from twinsim.ports.request import Request
from twinsim.ports.values.trees import Tree

VERSION = 2
WAS_RECORDED = "R's side was recorded"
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

    def r_side(self) -> RSide:
        try:
            about = self.content["function"]
            recorded = [Branch(*each) for each in about["branches"]]
            branches = Sources(self.path, self.content).relocated(recorded)
            defaults, words = storage.to_value(about["defaults"]), frozenset(about["words"])
            profile = Profile(about["name"], defaults, words, branches, about.get("package", ""))
            cases = [
                storage.to_case(x, RecordedOriginal(profile, x)) for x in self.content["cases"]
            ]
            cases += [storage.to_case(x, None) for x in self.content.get("refusals", ())]
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            raise InputError(f"{self.path} is damaged. Record it again.") from None
        if self._is_early:
            cases[1:] = [replace(case, base=0) for case in cases[1:]]
        given, domain = [case for case in cases if case.base is None], None
        if explored := self.content["explored"]:
            unlisted = explored["rejected"] if self._is_early else self.content["unanswered"]
            generated = [case for case in cases if case.base is not None]
            domain = RecordedDomain(generated, explored["varied"], explored["without"], unlisted)
        return RSide(profile, given, domain)

    @property
    def _is_early(self) -> bool:
        """Whether it was made before recordings held R's refusals and the kinds of inputs."""
        return "refusals" not in self.content

    def narrowed(self, side: RSide, request: Request) -> RSide:
        """Return the side with the inputs that the request asks for. Stop if it holds none such."""
        narrows = request.without or request.fixed
        if ((request.explore or narrows) and not side.domain) or (narrows and self._is_early):
            again = "Harvest" if side.profile.package else "Record"
            raise InputError(f"{self.path} holds no such inputs. {again} it again with --explore.")
        if request.rejects and self._is_early:
            raise InputError(f"{self.path} does not hold what R refuses. Record it again.")
        if narrows and isinstance(side.domain, RecordedDomain):
            return replace(side, domain=side.domain.narrowed(request.fixed, request.without))
        return side

    def with_defaults(self, request: Request) -> Request:
        """Return the request with the options that were recorded, where it has none of its own."""
        whole = request.with_defaults(self.content["options"])
        return replace(whole, vars=self.content["variables"])

    def freshness(self) -> list[str]:
        """Return remarks on where it comes from. Stop if R's source has changed since."""
        sources = Sources(self.path, self.content)
        sources.refuse_if_stale()
        versions = ", ".join(f"{name} {x}" for name, x in self.content["versions"].items())
        remark = f"{WAS_RECORDED}, with {versions}."
        if absent := sources.absent():
            more = f" or {len(absent) - 3} more files" if len(absent) > 3 else ""
            remark += f" Whether it is stale is not known, without {', '.join(absent[:3])}{more}."
        return [remark]


def write_recording(path: Path, side: RSide, cases: dict[str, Any], **about: Any) -> None:
    """Write the `cases` of a side, with further entries such as those on its sources."""
    profile, domain = side.profile, side.domain
    content = {
        MARK: VERSION,
        **about,
        "explored": domain and {"without": domain.without, "varied": domain.varied},
        "function": {
            "name": profile.name,
            "package": profile.package,
            "defaults": storage.from_value(profile.defaults),
            "words": sorted(profile.words),
            "branches": profile.branches,
        },
    }
    content["checksum"] = _checksum(json.dumps(content | cases))
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    for key, value in cases.items():
        # One call to a line, so that git's differences stay small.
        text = json.dumps(value, separators=(",", ":")).replace(',{"value":', ',\n{"value":')
        lines.append(f'"{key}": ' + text.replace('{"args":', '\n{"args":'))
    write_text(path, "{" + ",\n".join(lines) + "}\n")
    Recording.read(path)  # Or a file that cannot be read would show only where there is no R.
