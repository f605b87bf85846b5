"""A method with no code: one call of a model, which `twinsim.fits` makes for many replicates."""

import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from twinsim.config import MethodConfig
from twinsim.engine.functions import (
    BY_TERM,
    Batch,
    Calls,
    Function,
    Group,
    NotColumnsError,
    Problems,
    Seed,
    Seeds,
    Site,
    Tree,
    Values,
)
from twinsim.errors import InputError
from twinsim.processes.monitor import monitor
from twinsim.study.fit_calls import RefusedError, arguments_for_fits, call_of

RAN_IN_R = "This replicate was fitted in R"
ADVICE = " Its coefficients are named under `term`."

_Outputs = dict[str, dict[str, np.ndarray]]  # by coefficient


class FitMethod(Function):
    """It takes whatever replicates it is given together, since a fit does not depend on the others.

    `in_r` returns the function that makes the same call in R.
    """

    language = "python"
    advice = ADVICE

    def __init__(self, name: str, options: MethodConfig, in_r: Callable[[], Function]) -> None:
        self.name = name
        self.place = f"the `fit` of `{name}`"
        self.site = Site("the config", name)
        self.arguments = {"data": False}
        self.doc = f"`{options.fit}`"
        self.call = call_of(options)
        self.in_r = in_r
        self._terms = options.term

    @property
    def signature(self) -> str:
        return f"fit {self.call.tokens} {self._terms}"

    def takes_value(self, name: str) -> bool:
        return name in self.call.names

    def apply(self, values: Values, seeds: Seeds, data: Batch | None) -> Calls:
        assert data
        try:
            with monitor.during(f"{self.place}, in {seeds.where}"):
                return self.fit(data)
        except RefusedError as refusal:  # The trial's data did not show this.
            calls = self.in_r().apply(values, seeds, data)
            note = f"{RAN_IN_R}, since {refusal}."
            calls.problems.message.update(dict.fromkeys(range(len(data)), note))
            return calls

    def fit(self, data: Batch) -> Calls:
        """Fit each replicate, or raise RefusedError."""
        arguments = arguments_for_fits(self.call)
        try:
            groups = data.groups(None if "." in self.call.names else self.call.names)
        except NotColumnsError as error:
            raise RefusedError(error) from None
        calls = Calls()
        whole: _Outputs = {}
        for group in groups:
            outputs, problems = self._fit_group(group, arguments)
            calls.problems.update(problems.renumbered(group.positions))
            for term, columns in outputs.items():
                for key, column in columns.items():
                    own = whole.setdefault(term, {}).setdefault(key, np.full(len(data), np.nan))
                    own[group.positions] = column
        if failed := calls.problems.failed:
            calls.traceback = failed[max(failed)]
        tree: Tree = {BY_TERM: whole} if whole else None
        calls.parts = [(len(data), tree)]
        return calls

    def _fit_group(self, group: Group, arguments: dict[str, Any]) -> tuple[_Outputs, Problems]:
        from twinsim import fits

        if not group.columns or any(np.ndim(each) != 2 for each in group.columns.values()):
            raise RefusedError("the names in it are not all columns of the data")
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                fit = getattr(fits, self.call.function)(data=group.columns, **arguments)
            except (InputError, fits.FitError) as error:
                first_sentence = str(error).partition(". ")[0].rstrip(".")
                raise RefusedError(f"`fits` says: {first_sentence}") from None
            try:
                outputs = {term: fit[term] for term in self._terms or fit}
            except KeyError as error:
                raise InputError(f"The `term` of `{self.name}` is wrong. {error.args[0]}") from None
        problems = Problems()
        for warning in (each.message for each in caught):
            if isinstance(warning, fits.FitWarning):
                texts = getattr(problems, warning.problem)
                for row in warning.rows:
                    texts.setdefault(row, f"{type(warning).__name__}: {warning.text}")
        return outputs, problems

    def debug(self, values: Values, seeds: Seeds, data: Batch | None) -> None:
        self.in_r().debug(values, seeds, data)

    def culprit(self, call: Callable[[], Any], values: Values) -> None:
        """Blame no line, since a fit draws nothing."""

    def once(self, values: Values, seed: Seed, where: str) -> NoReturn:
        raise TypeError("A fit is only ever a method.")

    def draw(self, values: Values, seeds: Seeds) -> NoReturn:
        raise TypeError("A fit is only ever a method.")
