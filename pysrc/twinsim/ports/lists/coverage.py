"""The branches of R that the calls of several checks reach together."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass

from twinsim.ports.explain.remarks import unreached
from twinsim.ports.lists.exports import PackageIndex
from twinsim.ports.original.interface import Branch
from twinsim.ports.result import PortCheck


def _keys(source: Hashable, branches: Sequence[Branch]) -> list[Hashable]:
    """Return for each branch what names it in any check, since each numbers them in its own way."""
    seen, keys = Counter[Hashable](), list[Hashable]()
    for branch in branches:
        place = branch.file, branch.line, branch.text
        seen[place] += 1
        keys.append((source, place, seen[place]))
    return keys


@dataclass(frozen=True)
class Coverage:
    """Only calls that were compared with a port count as having reached a branch."""

    known: frozenset[Hashable]
    reached: frozenset[Hashable]

    @classmethod
    def of(cls, results: Iterable[PortCheck], index: PackageIndex | None) -> "Coverage":
        known = set(_keys(index.name, index.branches) if index else ())
        reached = set[Hashable]()
        for result in results:
            branches = result.profile.branches
            # Two checks are of one R file if they have the very same branches.
            keys = _keys(result.profile.package or hash(branches), branches)
            known |= {key for key, branch in zip(keys, branches, strict=True) if branch.text}
            reached |= {keys[number - 1] for number in result.reached}
        return cls(frozenset(known), frozenset(reached & known))

    @property
    def share(self) -> float | None:
        return len(self.reached) / len(self.known) if self.known else None

    def falls_short(self, least: float | None) -> bool:
        return bool(least) and (self.share or 0) < (least or 0)

    def in_words(self, least: float | None) -> str:
        if self.share is None:
            return "No branch of R is known, so --min-coverage cannot be met."
        # Rounded down, so that 100% means all.
        percent = 100 * len(self.reached) // len(self.known)
        text = (
            f"The compared calls reach {len(self.reached):,} of R's {len(self.known):,} branches "
        )
        if self.falls_short(least):
            return f"{text}({percent}%), which is less than --min-coverage {least:g}."
        return f"{text}({percent}%)."

    def unreached_in(
        self, index: PackageIndex, uncompared: Collection[str]
    ) -> dict[str, tuple[Branch, ...]]:
        """Return by export the outermost branches that no call of any export has reached.

        The recorded calls of the `uncompared` exports count here, since a port will get them.
        """
        keys = _keys(index.name, index.branches)
        numbers = {number for number, key in enumerate(keys, 1) if key in self.reached}
        numbers.update(*(index.exports[name].reached for name in uncompared))
        branches = unreached(index.branches, {0, *numbers})
        return {
            name: tuple(branch for branch in branches if branch.file in export.functions)
            for name, export in index.exports.items()
        }
