"""Fitting a study's functions to the config's `args`, `by` and `outputs`."""

import re
from collections.abc import Mapping
from typing import Any

from twinsim.config import MethodConfig, StudyConfig
from twinsim.engine.functions import Function, Reshaper
from twinsim.errors import InputError
from twinsim.names import python_name


def fit_to_config(function: Function, options: MethodConfig, config: StudyConfig) -> None:
    """Tell a method what supplies its arguments, and how its results are to be read."""
    supply(function, options.args, config)
    is_of_a_script = bool(config.script) and function.language == "r"
    if function.vectorized and (options.by or options.outputs):
        raise InputError(
            f"{function.place} is vectorized, so it cannot have `by` or `outputs`. Have it return "
            "a dict of arrays under twinsim's names."
        )
    has_options = options.by or options.outputs or options.returns
    if (has_options or is_of_a_script) and not function.vectorized:
        function.reshaper = Reshaper(
            options.by, options.outputs, list(options.returns), is_of_a_script=is_of_a_script
        )


def supply(function: Function, args: Mapping[str, Any], config: StudyConfig) -> None:
    """Give a function those of `args` that it can take. Its twin may take the others."""
    sources = {}
    for name, source in args.items():
        own = [each for each in function.arguments if python_name(each) == python_name(name)]
        if own or function.can_take(name):
            sources[own[0] if own else name] = _with_dollar(source)
    wants_number = function.arguments.get("replicate") is False
    if wants_number and "replicate" not in config.params:
        sources.setdefault("replicate", "replicate")
    function.set_sources(sources)


def _with_dollar(source: Any) -> Any:
    """Write `data[[1]]` as `data$1`, so that every part of the data is named in one way."""
    return (
        re.sub(r"^data\[\[([1-9]\d*)\]\]$", r"data$\1", source)
        if isinstance(source, str)
        else source
    )
