"""Telling texts that differ only in their numbers as one."""

from collections.abc import Iterable, Sequence

from twinsim.names import NUMBER, pattern


def similar_groups(texts: Iterable[str]) -> list[list[str]]:
    """Return the texts in groups that differ only in their numbers."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(pattern(text), []).append(text)
    return list(groups.values())


def merged(texts: Sequence[str]) -> str:
    """Return the texts of one group as one, such as "stopped after [12 to 48] steps"."""
    # Past so many texts, a scenario keeps only their pattern, which has # for each number.
    with_numbers = [text for text in dict.fromkeys(texts) if "#" not in text] or texts[:1]
    parts = []
    for versions in zip(*map(NUMBER.split, with_numbers), strict=True):
        if len(set(versions)) == 1:
            parts.append(versions[0])
        else:
            parts.append(f"[{min(versions, key=float)} to {max(versions, key=float)}]")
    return "".join(parts)
