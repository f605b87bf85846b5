"""Files from R's saveRDS() and save(), which R itself reads. Its side is `bridge/tables.R`."""

from collections.abc import Sequence
from pathlib import Path

from twinsim.errors import CodeError, InputError
from twinsim.r.session import RSession
from twinsim.tables.parts import choose
from twinsim.tables.read_frame import to_arrow
from twinsim.tables.table import InputTable


def read_saved(
    path: Path, is_workspace: bool, wanted: Sequence[str], given: str | None
) -> InputTable:
    """Read the table. A workspace is from save(), and `given` may name one of its objects."""
    path.stat()  # A missing file need not wait for R.
    name, chosen = str(path), None
    with RSession() as r:
        try:
            if is_workspace:
                chosen = choose(name, "object", dict(r.call("saved_tables", path)), wanted, given)
                name += f", object {chosen}"
            saved = r.call("read_saved_table", path, chosen)
        except CodeError as error:
            if is_workspace:
                problem = "is not a file from save(). If it is from saveRDS(), name it .rds"
            else:
                problem = "is not a file from saveRDS(). If it is from save(), name it .rda"
            raise InputError(f"{path} {problem}. R says:\n{error}") from None
    if "problem" in saved:
        raise InputError(f"{name} {saved['problem']}.")
    return InputTable(name, to_arrow(saved["table"], name), unread=dict(saved["unread"]))
