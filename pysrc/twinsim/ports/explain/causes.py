"""The usual causes of a difference. Each is named only if an experiment bears it out.

Each function here changes one thing in the port, its draws or the arguments. It returns the cause
in words if the two sides then agree, and otherwise "".
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from twinsim.names import python_name
from twinsim.ports.arguments.data import floats_in, holds_columns, with_floats
from twinsim.ports.explain import mending, ties
from twinsim.ports.explain.experiments import Experiment
from twinsim.ports.explain.options import ARBITRARY_SIGNS
from twinsim.ports.original.draws import DrawLog, Draws
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import WHOLE_RESULT

_VARIANCE = "a variance taken for an sd, or the reverse (both languages' samplers take the sd)"
_RATE = (
    "a rate taken for a scale (R's rexp and rgamma take the rate; NumPy and SciPy take 1 / rate)"
)
_EARLY_STOP = "the fits stop at different points: R's comes close to Python's if it goes on longer"
# A family of draws, the power of R's scale that a port may use by mistake, and that slip in words.
_WRONG_SCALES = ("gamma", -1, _RATE), ("normal", 2, _VARIANCE), ("normal", 0.5, _VARIANCE)
_MOST_SCALES = 4  # that are tried one by one


def tested_cause(experiment: Experiment) -> str:
    """Return the first of the usual causes that the experiment bears out, or ""."""
    tests = (
        *(_mended_code, _library_options, _signs, _defaults, _data_frame, _wrong_scale),
        *(_transposed_argument, _missing_values, _early_stop, ties.tested_cause),
    )
    found = (test(experiment) for test in tests) if experiment.unequal else ()
    return next(filter(None, found), "")


def is_slip(cause: str) -> bool:
    """Tell whether a tested cause is a fault of the port, which no tolerance should hide."""
    return cause not in ("", _EARLY_STOP, ties.ROUNDING)


def frame_advice(name: str) -> str:
    return (
        f"`{name}` reaches R as a list and Python as a dict. For a data frame, give a CSV file, "
        f"as in --args {name}=@data.csv, or from Python a pandas DataFrame"
    )


def _mended_code(experiment: Experiment) -> str:
    port = experiment.trials.port
    controls = experiment.controls  # They are found with the code as it is.
    is_unpaired = not all(run.usage.all_recorded for run in experiment.unequal)
    agrees = partial(experiment.agrees_with_port, port, is_unpaired, controls)
    return mending.tested_cause(port.functions, agrees)


def _library_options(experiment: Experiment) -> str:
    """The port may be a library's function itself, whose code cannot be mended."""
    port = experiment.trials.port
    options = [("ddof", 1.0, mending.DIVISOR)]
    if getattr(port.function, "__name__", "") == "median_abs_deviation":
        options.append(("scale", 1 / mending.MAD_CONSTANT, mending.MAD))
    for name, value, cause in options:
        if name in port.defaults() and _agrees_with_value(experiment, name, value):
            return f"{cause}: the two agree with --py-arg {name}={value:.15g}"
    return ""


def _agrees_with_value(experiment: Experiment, name: str, value: Any) -> bool:
    port = experiment.trials.port.with_default(name, value)
    return experiment.agrees_with_port(port, controls=experiment.controls)


def _signs(experiment: Experiment) -> str:
    trials, name = experiment.trials, experiment.name
    if ARBITRARY_SIGNS.isdisjoint(trials.original.profile.words):
        return ""
    outer = name.partition("$")[0] or WHOLE_RESULT
    for chosen in dict.fromkeys((name or outer, outer, WHOLE_RESULT)):
        if experiment.agrees_with(selection=replace(trials.selection, up_to_sign=(chosen,))):
            return (
                "the signs of eigenvectors or the like, which are arbitrary: "
                f"the values agree with --up-to-sign {chosen}"
            )
    return ""


def _defaults(experiment: Experiment) -> str:
    trials = experiment.trials
    in_python = trials.port.defaults()
    for r_name, in_r in trials.original.profile.defaults.items():
        name = trials.selection.rename.get(r_name, python_name(r_name))
        is_missing = in_r != in_r
        if name not in in_python or is_missing or in_python[name] == in_r:
            continue
        if _agrees_with_value(experiment, name, in_r):
            return f"the default of `{name}` is {in_python[name]} in Python and {in_r} in R"
    return ""


def _data_frame(experiment: Experiment) -> str:
    args = experiment.trials.port.args
    if not (names := [name for name, value in args.items() if holds_columns(value)]):
        return ""
    import pandas as pd

    frames = {name: pd.DataFrame(args[name]) for name in names}
    return frame_advice(names[0]) if experiment.on_arguments({**args, **frames}) else ""


def _wrong_scale(experiment: Experiment) -> str:
    """Hand the port draws that would undo a wrong scale, wherever its code applies that."""
    if not experiment.pairing:
        return ""
    run = experiment.unequal[0]
    recorded, sites = experiment.trials.draw_log(run.index), run.usage.sites.values()
    for family, power, cause in _WRONG_SCALES:
        ours = [np.ravel(site.law.scale)[:1] for site in sites if site.law.family == family]
        theirs = [np.ravel(x.law.scale) for x in recorded.family(family) if x.sampler != "rchisq"]
        if not (ours and theirs):
            continue
        # A scale of 1 cannot be mistaken, and one that the port gave its sampler was not.
        right = np.concatenate([[1.0], *ours])
        scales = np.unique(np.concatenate(theirs))
        suspects = scales[(scales > 0) & ~np.isclose(scales[:, None], right).any(axis=1)]
        one_by_one = suspects[:_MOST_SCALES].tolist() if scales.size > 1 else []
        for scale in [None, *one_by_one] if suspects.size else []:
            undo = partial(_undoing, family=family, power=power, scale=scale)
            if experiment.agrees_with(pair_anew=scale is None, change_draws=undo):
                in_r = scale or suspects[0]
                return (
                    f"{cause}: the two agree once the port's draws are rescaled from "
                    f"{in_r**power:.6g} to R's {in_r:.6g}"
                )
    return ""


def _undoing(recorded: DrawLog, family: str, power: float, scale: float | None) -> DrawLog:
    """Draws that come out as R's in a port that uses `scale ** power`. None is every scale."""

    def changed(draws: Draws) -> Draws:
        if draws.law.family != family or draws.sampler == "rchisq":
            return draws
        own = np.asarray(draws.law.scale, float)
        chosen = (own > 0) & (scale is None or np.isclose(own, scale))
        return replace(draws, values=draws.values * np.where(chosen, own, 1) ** (1 - power))

    return replace(recorded, draws=[changed(draws) for draws in recorded.draws])


def _transposed_argument(experiment: Experiment) -> str:
    port = experiment.trials.port
    reshapes_in_r = {"matrix", "array", "dim", "dim<-"} & experiment.trials.original.profile.words
    if not (reshapes_in_r or {"reshape", "ravel", "flatten"} & port.words):
        return ""
    for name, turned in itertools.islice(_transposes(port.args), 24):
        if experiment.agrees_with_port(port.with_args({**port.args, name: turned})):
            return (
                f"a transposed fill: Python agrees with R when `{name}` is transposed first "
                "(R fills a matrix by columns, NumPy by rows unless order='F')"
            )
    return ""


def _transposes(args: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    hints = {x for x in args.values() if isinstance(x, int) and x > 1}
    for name, value in args.items():
        if not isinstance(value, np.ndarray) or value.size < 4:
            continue
        if value.ndim > 1:
            yield name, value.T.reshape(value.shape)
            yield name, value.reshape(value.shape[::-1]).T
            continue
        sides = [k for k in range(2, min(value.size, 10_000)) if value.size % k == 0]
        for side in sorted(sides, key=lambda k: not {k, value.size // k} & hints):
            yield name, value.reshape(side, -1).T.ravel()


def _missing_values(experiment: Experiment) -> str:
    args = experiment.trials.port.args
    names = [name for name in args if any(np.isnan(x).any() for x in floats_in(args[name]))]
    if not names:
        return ""

    def filled(values: np.ndarray, turn: int) -> np.ndarray:
        present = values[~np.isnan(values)]
        others = np.random.default_rng(turn).choice(present if present.size else [1], values.shape)
        return np.where(np.isnan(values), others, values)

    # Several fillings, since on one the two sides may agree by chance.
    for turn in range(3):
        if not experiment.on_arguments(with_floats(args, partial(filled, turn=turn))):
            return ""
    return f"the handling of missing values: the two agree once those in `{names[0]}` are filled in"


def _early_stop(experiment: Experiment) -> str:
    """R's iterative fits are made to go on for longer, which must close most of the gap."""
    if experiment.gap > 1e-2:
        return ""
    trials, name = experiment.trials, experiment.name
    before = after = 0.0
    for run in experiment.unequal:
        if (tight := trials.original.tightened(run.index)) is None:
            return ""
        port_value = trials.port_value(run.index, experiment.pairing)
        output = Lineup(tight, port_value, trials.selection).outputs.get(name)
        usual, tightened = run.outputs[name].as_numbers(), output and output.as_numbers()
        if not (usual and tightened) or not np.isfinite(tightened[1]).any():
            return ""
        before += np.nansum(abs(usual[0] - usual[1]))
        after += np.nansum(abs(tightened[0] - tightened[1]))
        if after >= before:
            return ""
    if after > before / 5:
        return ""
    return _EARLY_STOP
