"""Which of a workbook's sheets, or of the objects that R saved together, is meant."""

from collections.abc import Mapping, Sequence

from twinsim.errors import InputError, nearest
from twinsim.tables.read_text import fold


def choose(
    name: str,
    kind: str,
    parts: Mapping[str, Sequence[str]],
    wanted: Sequence[str],
    given: str | None,
) -> str:
    """The part that is `given`, or else the only one that has the `wanted` among its columns."""
    if not parts:
        raise InputError(f"{name} has no {kind} that holds a table with a header and rows.")
    if given is not None:
        found = [p for p in parts if p == given] or [p for p in parts if fold(p) == fold(given)]
        if len(found) != 1:
            raise InputError(
                f"{name} has no {kind} `{given}` with a table. {nearest(given, parts)}"
            )
        return found[0]
    held = {part: len({*map(fold, wanted)} & {*map(fold, parts[part])}) for part in parts}
    best = [part for part in parts if held[part] == max(held.values())]
    if len(best) > 1:
        mend = f"Name one with `{kind}`" if wanted else "Save the design in a file of its own"
        raise InputError(f"{name} has tables in several {kind}s: {', '.join(best)}. {mend}.")
    return best[0]
