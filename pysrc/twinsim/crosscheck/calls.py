"""The seed and the arguments for calling one of a study's functions outside its run."""

from typing import Any, cast

from twinsim.engine.functions import Batch, Function, Stream, Values
from twinsim.study.code import Code
from twinsim.study.r_functions import RFunction


def seed_for(code: Code, *purpose: Any) -> int:
    """Return a seed that depends only on the study's seed, its name and the purpose."""
    return Stream(code.source.seed, code.source.name, *purpose).seed(0).integer()


def arguments_in_r(twin: Function, values: Values, batch: Batch | None) -> dict[str, Any]:
    """Return what an R function gets for the one replicate in `batch`, as it does in a run."""
    arguments = twin.select(values)
    if batch and twin.asks_for("data"):
        arguments["data"] = cast(RFunction, twin).script.shapes.of_one(batch.items()[0], values)
    return arguments
