"""Testing the usual causes of a difference on a study's method, by mending its Python."""

from collections.abc import Callable

from twinsim.engine.functions import Function, PythonFunction
from twinsim.errors import TwinsimError
from twinsim.ports.explain import mending
from twinsim.ports.run.inspection import reached_functions


def tested_cause(python: Function, agrees: Callable[[], bool]) -> str:
    """Return a sentence on the mend with which the function `agrees` with R's, or ""."""

    def agrees_without_error() -> bool:
        try:
            return agrees()
        except TwinsimError:  # A mend that does not fit can break the code in any way.
            return False

    if not isinstance(python, PythonFunction):
        return ""  # A `fit` has no code to mend.
    functions = reached_functions(python.function)
    cause = mending.tested_cause(functions, agrees_without_error)
    return f" Likely cause: {cause}." if cause else ""
