"""The measures that a study adds to the usual ones: robust ones, and functions of its own."""

import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from twinsim.config.section import MOST_KEPT
from twinsim.engine import Scenario
from twinsim.engine.functions import Function, Seed, Values, from_python, seeded
from twinsim.errors import CodeError, InputError, blamed_on, nearest
from twinsim.measures import (
    MEASURES,
    OUTPUTS,
    RESAMPLES,
    ROBUST,
    Columns,
    Measure,
    bootstrapped,
    interval,
    resamples,
    robust,
)
from twinsim.names import python_name
from twinsim.study.binding import Twins
from twinsim.study.r_functions import RFunction


class LackingError(Exception):
    """A measure needs something that this method's results do not have."""

    def __init__(self, what: str, column: str = "") -> None:
        super().__init__(what or f"the column `{column}`")
        self.column = column


@dataclass(frozen=True)
class FurtherMeasure:
    name: str
    place: str  # for messages
    # From a method's replicates that gave a value, the scenario's values and a seed.
    compute: Callable[[Columns, Values, Seed], dict[str, Measure]]
    function: Function | None = None


def further_measures(twins: Twins, with_errors: bool = True) -> list[FurtherMeasure]:
    """Return the measures that the config lists, and then Python's.

    A function that asks for `results` takes the place of a built-in measure of its name.
    Without `with_errors`, the study's own functions are spared the bootstrap.
    """
    count = RESAMPLES if with_errors else 0
    python = twins.code.study.measures
    alpha = twins.config.alpha
    found = []
    for name in dict.fromkeys([*twins.config.measures, *python]):
        function = from_python(*python[name]) if name in python else twins.code.in_r(name)
        if function and (name not in (*ROBUST, *MEASURES) or function.asks_for("results")):
            if name in python:
                compute = partial(_in_python, python[name].function, function, alpha, count)
            else:
                compute = partial(_in_r, function, name, alpha, count)
            found.append(FurtherMeasure(name, function.place, compute, function))
        elif name in ROBUST:
            found.append(FurtherMeasure(name, f"`{name}`", partial(_built_in, name, alpha)))
        elif name in MEASURES:
            problem = f"lists `{name}`, which is always computed. Remove it, or move it to `show`."
            raise twins.error("measures", problem)
        else:
            own = [n for n, f in twins.code.r_functions.items() if f.asks_for("results")]
            raise twins.error(
                "measures",
                f"lists `{name}`, which is neither a built-in measure nor an R function. "
                + nearest(name, [*ROBUST, *own, *python]),
            )
    return found


def check_measures(twins: Twins) -> None:
    """Raise one clear error for what would otherwise come to light only after the run."""
    config, found = twins.config, further_measures(twins)
    needs = [f"the measure `{each.name}`" for each in found]
    if config.complete_only:
        needs.append("`complete_only`")
    if not (needs and twins.languages):
        return
    reps = max(twins.design(language).reps for language in twins.languages)
    if reps > config.keep:
        mend = f"Set `keep: {reps}`" if reps <= MOST_KEPT else f"Lower `reps` to {MOST_KEPT:,}"
        problem = f"is {config.keep:,}, but {needs[0]} needs all {reps:,} replicates. {mend}."
        raise twins.error("keep", problem)
    for each in found:
        for key, name in config.wanted_measures().items():
            base = config.derived[name].measure if name in config.derived else name
            if base == each.name and key.startswith("target_mcse"):
                raise twins.error(
                    key,
                    f"needs `{each.name}`, whose error is known only after the run, from a "
                    "bootstrap. Use a standard measure, or a number that the method returns.",
                )
        if each.function:
            design = twins.design(twins.languages[0])
            values = Scenario(design, config.scenarios[0]).values
            _check_function(each.function, [*values, *config.tuning, "method", "target"])


def _check_function(function: Function, values: list[str]) -> None:
    if function.name in MEASURES:
        raise InputError(f"{function.place} has the name of a built-in measure. Rename it.")
    if not function.asks_for("results"):
        raise InputError(
            f"{function.place} is a measure, so it needs the argument `results`: a data frame of "
            "one method's replicates."
        )
    for name in function.lacks([*values, "results"]):
        mend = f"Add it to `grid` or `params`. {nearest(name, values)}"
        if name in (*OUTPUTS, "truth"):
            mend = "It is a column of `results`."
        raise InputError(f"{function.place} asks for `{name}`, which nothing supplies. {mend}")


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(seed.integer())


def _built_in(
    name: str, alpha: float, columns: Columns, _: Values, seed: Seed
) -> dict[str, Measure]:
    if not (found := robust(name, columns, alpha, _generator(seed))):
        one = {"median_width": "an interval or `se`", "robust_sd": "an estimate of one number"}
        raise LackingError(one.get(name, "an estimate of one number, and its true value"))
    return {name: found}


def _table(columns: Columns, alpha: float) -> Columns:
    """Return the columns of `results`. Its interval is the one that `coverage` uses."""
    if bounds := interval(columns, alpha):
        columns = columns | {"lower": bounds[0], "upper": bounds[1]}
    columns = dict(columns)
    if "estimate" in columns and "truth" in columns:
        with np.errstate(all="ignore"):
            columns["squared_error"] = np.square(columns["estimate"] - columns["truth"])
    return dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))


def _in_python(
    call: Callable[..., Any],
    function: Function,
    alpha: float,
    count: int,
    columns: Columns,
    values: Values,
    seed: Seed,
) -> dict[str, Measure]:
    import pandas as pd

    table, arguments = _table(columns, alpha), function.select(values)
    cells, names = np.array(list(table.values())), pd.Index(table)
    n = cells.shape[1]

    def on(rows: np.ndarray) -> dict[str, float]:
        # Each call has a frame of its own, which it may change.
        frame = pd.DataFrame(cells.take(rows, axis=1).T, columns=names.copy(), copy=False)
        return _numbers(call(**arguments | {"results": frame}), function)

    with seeded(seed), warnings.catch_warnings():
        try:
            with blamed_on(function.place):
                found = on(np.arange(n))
        except CodeError as error:
            if (column := _missed(error.__cause__)) and column not in table:
                raise LackingError("", column) from error
            raise
        if not count:
            return _without_errors(found, n)
        warnings.simplefilter("ignore")
        resampled = np.full((RESAMPLES, len(found)), np.nan)
        blocks = resamples(n, _generator(seed)) if found else ()
        for turn, rows in enumerate(rows for block in blocks for rows in block):
            with suppress(Exception):  # The measure's note says how many gave no value.
                again = on(rows)
                resampled[turn] = [again.get(name, np.nan) for name in found]
    return {name: bootstrapped(found[name], resampled[:, i], n) for i, name in enumerate(found)}


def _without_errors(values: Mapping[str, float], n: int) -> dict[str, Measure]:
    return {name: Measure(value, np.nan, n) for name, value in values.items()}


def _missed(error: BaseException | None) -> str:
    """Return the column that pandas did not find, if that is the error."""
    if isinstance(error, AttributeError):
        found = re.fullmatch(r"'DataFrame' object has no attribute '(.*)'", str(error))
    elif isinstance(error, KeyError):
        found = re.search(r"'(.*?)'", str(error))
    else:
        found = re.fullmatch(r"name '(.*)' is not defined", str(error))  # from query() or eval()
    return found[1] if found else ""


def _numbers(result: Any, function: Function) -> dict[str, float]:
    """Read what a measure's function returned as numbers with names."""
    named = {function.name: result}
    if result is None or isinstance(result, Mapping):
        named = dict(result or {})
    elif hasattr(result, "iloc") and result.ndim == 1 and result.index.dtype.kind != "i":
        # The 0.1 and 0.9 that label a Series of quantiles say nothing by themselves.
        named = {k if isinstance(k, str) else f"{function.name}_{k}": v for k, v in result.items()}
    numbers = {str(k): np.asarray(np.nan if v is None else v) for k, v in named.items()}
    for name, value in numbers.items():
        if value.dtype.kind in "US":
            raise InputError(f"{function.place} must return a number, but `{name}` is text.")
    if any(value.size != 1 or value.dtype.kind not in "biuf" for value in numbers.values()):
        raise InputError(
            f"{function.place} must return a number or a dict of numbers, not {result!r:.80}."
        )
    return {name: float(value.item()) for name, value in numbers.items()}


def _in_r(
    function: Function,
    name: str,
    alpha: float,
    count: int,
    columns: Columns,
    values: Values,
    seed: Seed,
) -> dict[str, Measure]:
    assert isinstance(function, RFunction)
    script, table = function.script, _table(columns, alpha)
    arguments = {k: v for k, v in function.select(values).items() if python_name(k) != "results"}
    call = script.path, function.name, name, table, arguments, seed.integer(), count
    try:
        reply = script.session.call("own_measure", *call)
    except CodeError as error:
        failure = CodeError(f"{function.place} failed:\n{error}")
        missed = re.search(r"(?:`results` has no column|object) '(.*?)'", str(error))
        if missed and missed[1] not in table:
            raise LackingError("", missed[1]) from failure
        raise failure from None
    n = len(next(iter(table.values())))
    if not count:
        values = dict(zip(reply["names"], np.atleast_1d(reply["values"]).tolist(), strict=True))
        return _without_errors(values, n)
    return from_r(reply, n)


def from_r(reply: Mapping[str, Any], n: int) -> dict[str, Measure]:
    """Read what `with_bootstrap` in measures.R returns."""
    values = np.atleast_1d(reply["values"]).tolist()
    resampled = np.reshape(reply["resampled"], (len(values), -1 if values else 0))
    found = zip(reply["names"], values, resampled, strict=True)
    return {name: bootstrapped(value, again, n) for name, value, again in found}
