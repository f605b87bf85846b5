"""One run of a routine in each language, as a table for figures."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinsim.checks.ports.outputs import line_up
from twinsim.checks.ports.sides import Original, Port, in_r, r_function
from twinsim.checks.ports.trials import derived_seed
from twinsim.r.session import RSession


def routine_table(
    session: RSession,
    r_file: Path | str,
    python: Callable[..., Any],
    function: str,
    args: Mapping[str, Any],
    seed: int,
) -> pd.DataFrame:
    """Columns: `function`, `language`, each one-valued argument, and the outputs, named as in R.

    Outputs that are not columns of one length come in long form: `output`, `index` and `value`.
    An output takes the place of an argument of the same name.
    """
    path = Path(r_file)
    with in_r(f"Loading {path.name}"):
        defined = session.load(path)
    name = r_function(function, defined, path)
    original = Original(session, path, name, defined[name], args, None)
    port = Port(python, f"The Python port of `{name}`", args, None)
    python_value, _ = port.run(derived_seed(seed, "python", name, args))
    r_value, _ = original.run(derived_seed(seed, "r", name, args), "nothing")
    outputs = [x for x in line_up(r_value, python_value).values() if not x.is_label]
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
