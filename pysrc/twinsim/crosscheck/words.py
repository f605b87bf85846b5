"""The names that a function and its twin use, which rule out causes that they cannot have."""

from typing import cast

from twinsim.compare.causes import NUMPYS_SPREADS, Words, could
from twinsim.engine.functions import Function, PythonFunction
from twinsim.ports.explain import mending
from twinsim.ports.run import inspection
from twinsim.study.binding import Twins


def words_of(twins: Twins, python: Function, r: Function) -> Words:
    functions = inspection.reached_functions(cast(PythonFunction, python).function)
    in_r = twins.code.session.call("words_of", str(twins.config.r), r.name)
    words = Words(inspection.words_of(functions), frozenset(in_r))
    if could(words, NUMPYS_SPREADS) and not mending.could_change(functions, mending.with_ddof):
        return words.without_spreads()
    return words
