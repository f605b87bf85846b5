"""A NumPy generator that gives R's own numbers, by asking R."""

import math
from collections.abc import Callable
from typing import Any, Literal, NoReturn

import numpy as np

from twinsim.errors import CodeError, InputError
from twinsim.ports.original.shared import shared_session
from twinsim.ports.run.stand_ins import PlainGenerator, current_use
from twinsim.ports.samplers import BY_METHOD, SAMPLERS, r_function
from twinsim.r.environment import RSpec


class RGenerator(PlainGenerator):
    """A NumPy generator that gives the numbers that R gives after `set.seed(seed)`.

    It asks a running R for each draw, so that a port which draws in R's order can reproduce a
    published result. A method with no counterpart in R, such as `laplace`, raises `InputError`.

    Args:
        seed: R's seed.
        order: `"C"` fills arrays by rows, as NumPy does; `"F"` by columns, as R's `matrix` does.
        sample_kind: `"Rounding"` gives the `sample` of R before 3.6.
        mvn: Whether `multivariate_normal` follows `MASS::mvrnorm` or `mvtnorm::rmvnorm`.

    Example:
        >>> from twinsim import RGenerator
        >>> RGenerator(123).normal(size=3).round(4).tolist()  # set.seed(123); rnorm(3)
        [-0.5605, -0.2302, 1.5587]
    """

    def __new__(cls, seed: int, *_: Any, **__: Any) -> Any:
        # During a check it is one more generator of the port's own.
        use = current_use()
        return use.generator(seed) if use else super().__new__(cls)

    def __init__(
        self,
        seed: int,
        order: Literal["C", "F"] = "C",
        sample_kind: Literal["Rejection", "Rounding"] = "Rejection",
        mvn: Literal["MASS", "mvtnorm"] = "MASS",
    ) -> None:
        if not isinstance(seed, int | np.integer) or abs(seed) >= 2**31:
            raise InputError(f"R's seed must be a whole number within ±2147483647, not {seed!r}.")
        for value, choices in (
            (order, ("C", "F")),
            (sample_kind, ("Rejection", "Rounding")),
            (mvn, ("MASS", "mvtnorm")),
        ):
            if value not in choices:
                raise InputError(
                    f"RGenerator takes {' or '.join(map(repr, choices))}, not {value!r}."
                )
        super().__init__(np.random.PCG64(0))
        self._settings = int(seed), order, sample_kind, mvn
        self._order, self._mvn = order, mvn
        # NumPy checks the arguments, and fixes the result's shape and type, on this generator.
        self._model = PlainGenerator(np.random.PCG64(0))
        self._state = self._ask("seeded_state", int(seed), sample_kind)

    def __reduce__(self) -> Any:
        return RGenerator, self._settings, self._state

    def __setstate__(self, state: Any) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"RGenerator({self._settings[0]})"

    __str__ = __repr__

    @property
    def bit_generator(self) -> NoReturn:
        raise AttributeError("An RGenerator has no bit generator: its state is R's.")

    def _ask(self, name: str, *args: Any) -> Any:
        return shared_session("generator", RSpec()).call(name, *args)

    def _draw(self, sampler: str, *args: Any, **parameters: Any) -> np.ndarray:
        try:
            values, self._state = self._ask(
                "draw_from", self._state, sampler, list(args), parameters
            )
        except CodeError as error:
            raise ValueError(str(error)) from None
        return np.asarray(values)

    def _filled(self, model: Any, values: np.ndarray) -> Any:
        if not isinstance(model, np.ndarray):
            return type(model)(values.item())
        model[...] = values.reshape(model.shape, order=self._order)
        return model

    def _flat(self, parameter: Any, shape: tuple[int, ...]) -> Any:
        if not np.ndim(parameter):
            return float(parameter)
        return np.broadcast_to(np.asarray(parameter, float), shape).ravel(self._order)

    def _sampled(self, model: Any, sampler: str, parameters: dict[str, Any]) -> Any:
        flat = {key: self._flat(value, np.shape(model)) for key, value in parameters.items()}
        return self._filled(model, self._draw(sampler, np.size(model), **flat))

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> Any:
        model = self._model.noncentral_f(dfnum, dfden, nonc, size)
        return self._sampled(model, "rf", {"df1": dfnum, "df2": dfden, "ncp": nonc})

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        model = self._model.integers(low, high, size, dtype, endpoint)
        low, high = (0, low) if high is None else (low, high)
        low, high = (np.trunc(self._flat(x, np.shape(model))) for x in (low, high))
        places = self._draw("each_index", np.size(model), high - low + endpoint)
        return self._filled(model, places + low - 1)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        items = np.asarray(a)
        n = items.shape[axis] if items.ndim else int(a)
        model = self._model.choice(n, size, replace, p)
        # For one draw, R's usual call is sample(x, 1), which does not replace.
        replace = replace and np.size(model) > 1
        weights = None if p is None else np.asarray(p, float)
        places = self._draw("sample.int", n, np.size(model), replace, weights)
        chosen = self._filled(model, places - 1)
        return items.take(chosen, axis) if items.ndim else chosen

    def _arrangement(self, n: int) -> np.ndarray:
        return np.atleast_1d(self._draw("sample.int", n)).astype(int) - 1

    def permutation(self, x: Any, axis: int = 0) -> Any:
        items = np.arange(x) if isinstance(x, int | np.integer) else np.asarray(x)
        return items.take(self._arrangement(items.shape[axis]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        else:
            x[:] = [x[at] for at in self._arrangement(len(x))]

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        items = np.asarray(x)
        result = self._model.permuted(items, axis=axis, out=out) if out is not x else out
        if axis is None:
            return self._filled(result, self.permutation(items.ravel(self._order)))
        result[...] = np.apply_along_axis(self.permutation, axis, items)
        return result

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        model = self._model.multinomial(n, pvals, size)
        totals, weights = np.broadcast_to(n, model.shape[:-1]), np.broadcast_to(pvals, model.shape)
        for at in np.ndindex(model.shape[:-1]):
            p = np.array(weights[at], float)
            # R scales its weights, but NumPy gives the last cell whatever the others leave.
            p[-1] = p[-1] if math.isclose(p.sum(), 1) else 1 - p[:-1].sum()
            model[at] = self._draw("rmultinom", 1, int(totals[at]), p).ravel()
        return model

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        shape = self._model.dirichlet(alpha, size).shape
        shapes = np.broadcast_to(np.asarray(alpha, float), shape).ravel()
        gammas = self._draw("rgamma", shapes.size, shapes).reshape(shape)
        return gammas / gammas.sum(axis=-1, keepdims=True)

    def multivariate_normal(
        self, mean: Any, cov: Any, size: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        shape = self._model.multivariate_normal(mean, cov, size, "raise").shape
        count, matrix = math.prod(shape[:-1]), np.asarray(cov, float)
        deviations = self._draw("normal_rows", count, matrix, self._mvn == "MASS")
        return np.asarray(mean) + deviations.reshape(shape, order=self._order)


def _method(name: str) -> Callable[..., Any]:
    def method(self: RGenerator, *args: Any, **kwargs: Any) -> Any:
        if name not in BY_METHOD:
            raise InputError(f"R has no sampler for `{name}`. Draw as the R code does.")
        model = getattr(self._model, name)(*args, **kwargs)
        parameters = SAMPLERS[BY_METHOD[name]].numpy[name](*args, **kwargs)
        return self._sampled(model, r_function(BY_METHOD[name]), parameters)

    return method


for _name in dir(PlainGenerator):
    if not _name.startswith("_") and _name not in vars(RGenerator):
        setattr(RGenerator, _name, _method(_name))
