"""Which of a workbook's sheets, or of the objects that R saved together, is meant."""

from collections.abc import Mapping, Sequence

from twinsim.errors import InputError, nearest
from twinsim.tables.spelling import count_shared, fold


def choose(
    name: str,
    kind: str,
    parts: Mapping[str, Sequence[str]],
    wanted: Sequence[str],
    given: str | None,
) -> str:
    """Return the part that is `given`, or else the only one with most of the `wanted` columns.

    `parts` has the columns of each part of the file `name`. `kind` is "sheet" or "object".
    """
    if not parts:
        raise InputError(f"{name} has no {kind} that holds a table with a header and rows.")
    if given is not None:
        found = [given] if given in parts else [part for part in parts if fold(part) == fold(given)]
        if len(found) != 1:
            hint = nearest(given, parts)
            raise InputError(f"{name} has no {kind} `{given}` with a table. {hint}")
        return found[0]
    counts = {part: count_shared(wanted, columns) for part, columns in parts.items()}
    best = [part for part in parts if counts[part] == max(counts.values())]
    if len(best) > 1:
        mend = f"Name one with `{kind}`" if wanted else "Save the table in a file of its own"
        raise InputError(f"{name} has tables in several {kind}s: {', '.join(best)}. {mend}.")
    return best[0]
