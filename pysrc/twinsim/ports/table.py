"""One run of a routine in each language, as a table for figures."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinsim.ports.arguments.data import as_data
from twinsim.ports.original.live import as_reply, in_r_name
from twinsim.ports.original.r_sources import in_r, watching_samplers
from twinsim.ports.pair.pairing import Pairing, Supplier
from twinsim.ports.run.port import Port
from twinsim.ports.run.signature import bind_arguments
from twinsim.ports.seeds import derived_seed
from twinsim.ports.sides import r_function
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import Selection
from twinsim.r.session import RSession


def routine_table(
    session: RSession,
    r_file: Path | str,
    python: Callable[..., Any],
    function: str,
    args: Mapping[str, Any],
    seed: int,
    paired: bool = False,
) -> pd.DataFrame:
    """Columns: `function`, `language`, each one-valued argument, and the outputs, named as in R.

    Outputs that are not columns of one length come in long form: `output`, `index` and `value`.
    An output takes the place of an argument of the same name. If `paired`, the port is given R's
    draws in the order of the calls, and draws afresh only where R has none left.
    """
    path, values = Path(r_file), {key: as_data(value) for key, value in args.items()}
    with watching_samplers(session, seed, path.resolve().parent) if paired else nullcontext():
        with in_r(f"Loading {path.name}"):
            defined = session.load(path)
        name = r_function(function, defined, path.name)
        where, where_in_r = f"The Python port of `{name}`", f"`{name}` in {path.name}"
        given = {in_r_name(key, defined[name], where_in_r): x for key, x in values.items()}
        port = Port(python, where, bind_arguments(python, values, {}, where), values, None)
        request = name, given, derived_seed(seed, "r", 0), "draws" if paired else "nothing"
        with in_r(where_in_r):
            reply = as_reply(session.call("run_routine", path.resolve(), *request))
    supplier = (
        Supplier(reply.draw_log, Pairing()) if paired and not reply.draw_log.repeated else None
    )
    python_value, _ = port.run(derived_seed(seed, "python", name, args), supplier)
    lineup = Lineup(reply.value, python_value, Selection())
    outputs = [output for output in lineup.outputs.values() if not output.is_label]
    constants = {key: value for key, value in args.items() if np.isscalar(value)}
    tables = []
    for language in ("python", "r"):
        sides = {x.name or "value": getattr(x, language) for x in outputs}
        columns = _columns({key: x for key, x in sides.items() if x is not None})
        tables.append(
            pd.DataFrame({"function": function, "language": language} | constants | columns)
        )
    return pd.concat(tables, ignore_index=True)


def _columns(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    if len({x.shape for x in arrays.values()}) == 1 and all(x.ndim == 1 for x in arrays.values()):
        return arrays
    return {
        "output": np.repeat(list(arrays), [x.size for x in arrays.values()]),
        "index": np.concatenate([np.arange(0), *(np.arange(x.size) + 1 for x in arrays.values())]),
        "value": np.concatenate([[], *(x.ravel(order="F") for x in arrays.values())]),
    }
