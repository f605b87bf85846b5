"""An ordinary R script as a study: it is run up to its own loop, and its functions are taken."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from twinsim.config.scripts import HOW_TO_WRAP, outline_of_study
from twinsim.engine.functions import Seed
from twinsim.errors import InputError
from twinsim.r.session import RSession
from twinsim.study.r_functions import RFunction, RScript, as_vectors
from twinsim.study.source import Source


class LoopScript(RScript):
    """A script's functions often use its globals, so the config's values replace those too."""

    def __init__(self, source: Source, session: RSession, seed: Seed) -> None:
        super().__init__(session, Path(str(source.config.script)), seed, source.config)

    def _load(self, seed: Seed) -> dict[str, RFunction]:
        # With Python beside it, a method in the config may be one that the script lacks.
        named = self.config.named_functions()
        wanted = [name for key, name in named.items() if key == "draw" or self._must_have(name)]
        values = self._values()
        options = {"functions": wanted, "values": values}
        functions = self._run_file(seed, "load_loop_script", options) or {}
        told = self.session.call("globals_of_script", self.path)
        for name in wanted:
            if name not in functions:
                raise InputError(
                    f"{self.path.name} does not define `{name}` at its top level. It defines "
                    f"{', '.join(functions) or 'no function'}. {HOW_TO_WRAP}."
                )
        self._check_data_are_returned(functions)
        self.variables = set(told["variables"])
        self.absent_variables = {*told["unset"], *told["outdated"]}
        found = {name: RFunction(self, name, arguments) for name, arguments in functions.items()}
        for function in found.values():
            function.take_as_globals(self.variables & values.keys())
            function.advice = _advice(told["unset"], told["outdated"])
        return found

    def _check_data_are_returned(self, functions: Container[str]) -> None:
        """Many replicates are drawn before any is analysed, so a global holds only the last."""
        draw = self.config.draw.function if self.config.draw else "draw"
        for method in self.config.methods:
            if draw in functions and method in functions:
                for name in self.session.call("globals_passed_on", self.path, draw, method):
                    raise InputError(
                        f"In {self.path.name}, `{draw}` sets `{name}` with `<<-`, and `{method}` "
                        "uses it. A method gets only what `draw` returns. Return it there, or "
                        "leave out `draw` and name one function that calls both."
                    )

    def _must_have(self, method: str) -> bool:
        return not self.config.python or method in outline_of_study(self.config).assigned

    def _values(self) -> dict[str, Any]:
        """Return each name that the config supplies, with its value unless that varies."""
        values = dict(self.config.params)
        for name, each in self.config.column_values().items():
            values[name] = each[0] if len(each) == 1 and name not in self.config.vectors else None
        return {name: as_vectors(value) for name, value in values.items()}


def _advice(unset: list[str], outdated: list[str]) -> str:
    """Say why a global that the script does set may be missing."""
    advice = ""
    if unset:
        advice += f"\nThe script's loop is not run, so these are not set: {', '.join(unset)}."
    if outdated:
        advice += (
            "\nThe script computes these from a value that the config changes, so they are not "
            f"set: {', '.join(outdated)}."
        )
    if advice:
        advice += "\nIf one is needed, give it under `scenarios`, `params` or `args`."
    return advice
