"""R expressions over columns, such as `log(dose + 1)`: their names in R, and their values.

Nothing but the functions and operators of `vocabulary` can be called.
"""

import inspect
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from twinsim.errors import nearest
from twinsim.fits import vocabulary
from twinsim.fits.columns import Column
from twinsim.fits.operands import Learned
from twinsim.fits.problems import FitRefusal, Problems
from twinsim.fits.syntax import Call, Constant, Name, Node, Operation, TreeReader, as_r_prints, walk

_CONSTANTS = {"TRUE": True, "FALSE": False, "NA": np.nan, "Inf": np.inf}
_UNLESS_COLUMNS = {"T": True, "F": False, "pi": np.pi}
# The functions that are not in R's package base.
_PACKAGES = {
    **dict.fromkeys(("median", "sd", "poly", "relevel", "offset"), "stats"),
    **dict.fromkeys(("ns", "bs"), "splines"),
    **dict.fromkeys(("Surv", "strata", "cluster"), "survival"),
}
_signature = cache(inspect.signature)


@dataclass(frozen=True)
class Expression:
    name: str  # as R writes it in the name of a coefficient
    tree: Node
    is_random: bool = False  # whether this is a random effect, of which only the name counts

    @property
    def function(self) -> str:
        """The outermost function, if this is a call."""
        return self.tree.function if isinstance(self.tree, Call) else ""

    @cached_property
    def _variables(self) -> list[str]:
        names = [node.text for node in walk(self.tree) if isinstance(node, Name)]
        return [name for name in names if name not in _CONSTANTS]

    def columns_in(self, data: Any) -> list[str]:
        """Return the names of the columns that this uses, and refuse one that the data lack."""
        for name in self._variables:
            if name not in data and name not in _UNLESS_COLUMNS:
                hint = nearest(name, map(str, data))
                raise FitRefusal(f"The data have no column `{name}`. {hint}")
        return [name for name in self._variables if name in data]

    def arguments(self) -> list["Expression"]:
        """Return those of a call that gives them a role, such as `Surv(time, status)`."""
        assert isinstance(self.tree, Call)
        named, trees = dict(self.tree.named), list(self.tree.arguments)
        if self.function == "Surv":
            trees = [named.pop("time"), *trees] if "time" in named else trees
            trees += [named.pop(key) for key in ("time2", "event") if key in named]
        if named or not trees:
            raise FitRefusal(f"`{self.name}` must have columns as its arguments, and no options.")
        return [Expression(self.name, tree) for tree in trees]


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    tree = TreeReader(text).read()
    for node in walk(tree):
        if isinstance(node, Call) and node.package:
            _check_package(node)
    return Expression(as_r_prints(text), tree)


def _check_package(call: Call) -> None:
    """Refuse another package's function of the same name, and a prefix that changes the model."""
    if call.package != _PACKAGES.get(call.function, "base"):
        raise FitRefusal(
            f"`{call.package}::{call.function}()` is not supported. Compute a column instead."
        )
    if call.function == "offset":
        raise FitRefusal("R gives `stats::offset()` a coefficient. For an offset, write offset().")


@dataclass
class Evaluation:
    """Computes an expression, as a Column, a Matrix, a constant or a list of constants."""

    expression: Expression
    columns: dict[str, Column]
    problems: Problems

    def of(self, node: Node) -> Any:
        value = self._computed(node)
        return value.value if isinstance(value, Learned) else value

    def learning(self) -> Learned:
        """Compute the whole expression, and keep what R keeps of it for new data.

        That is only what an outermost call has learned, so `I(scale(x)^2)` is scaled anew. R also
        forgets the centre of `scale` if that has a prefix.
        """
        value = self._computed(self.expression.tree)
        if not isinstance(value, Learned):
            return Learned(value, None)
        is_forgotten = self.expression.name.startswith("base::scale(")
        return Learned(value.value, None) if is_forgotten else value

    def first_argument(self) -> Any:
        """Compute the `x` of the outermost call."""
        call = self.expression.tree
        assert isinstance(call, Call)
        return self.of(call.named.get("x") or call.arguments[0])

    def _computed(self, node: Node) -> Any:
        match node:
            case Name(name):
                return self.columns.get(name) or (_CONSTANTS | _UNLESS_COLUMNS)[name]
            case Constant(value):
                return value
            case Operation(sign, operands):
                return vocabulary.OPERATORS[sign, len(operands)](*map(self.of, operands))
        return self._call(node)

    def _call(self, call: Call) -> Any:
        if call.function not in vocabulary.FUNCTIONS:
            raise FitRefusal(
                f"`{call.function}()`, in `{self.expression.name}`, is not supported here. Compute "
                f"a column instead, or use one of R's {', '.join(sorted(vocabulary.FUNCTIONS))}."
            )
        function = vocabulary.FUNCTIONS[call.function]
        given = [self.of(each) for each in call.arguments]
        named = {key.replace(".", "_"): self.of(each) for key, each in call.named.items()}
        signature = _signature(function)
        if "problems" in signature.parameters:  # The function may warn of a replicate, or fail it.
            named["problems"] = self.problems
        try:
            signature.bind(*given, **named)
        except TypeError as error:
            raise FitRefusal(f"`{self.expression.name}` is not supported: {error}.") from None
        return function(*given, **named)
