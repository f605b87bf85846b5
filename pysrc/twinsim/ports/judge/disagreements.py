"""Disagreements that need no statistics, and the words that show a disagreement."""

from collections.abc import Sequence

import numpy as np

from twinsim.compare.equality import show_pair, tolerance_advice
from twinsim.compare.patterns import pattern_in, rearrangement
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.values.pairs import Output


def quoted(name: str) -> str:
    return f"`{name}`" if name else "the result"


def fixed_mismatches(runs: Sequence[Trial]) -> list[Output]:
    """The outputs whose names or shapes disagree in the same way in every call."""
    return [
        output
        for name, output in runs[0].outputs.items()
        if runs[0].gaps[name] is None
        and all(name in x.outputs and _shapes(x.outputs[name]) == _shapes(output) for x in runs)
    ]


def lacking(outputs: Sequence[Output]) -> str:
    return " ".join(
        f"{side} returns {listed(names)}, which {other} does not."
        for side, other, names in (
            ("R", "Python", [x.name for x in outputs if x.python is None]),
            ("Python", "R", [x.name for x in outputs if x.r is None]),
        )
        if names
    )


def wrong_shape(outputs: Sequence[Output]) -> tuple[str, str]:
    """Return the first mismatch in words, and a pattern if its values show one."""
    outputs = sorted(outputs, key=lambda output: output.is_label)
    python, r = outputs[0].python, outputs[0].r
    if python is None or r is None:
        return lacking(outputs), ""
    if outputs[0].mismatch:
        return outputs[0].mismatch, ""
    ours, theirs = (" × ".join(map(str, side.shape)) for side in (python, r))
    text = f"The shape of {quoted(outputs[0].name)} is {ours} in Python and {theirs} in R."
    return text, _pattern_in_shapes(python, r)


def _pattern_in_shapes(python: np.ndarray, r: np.ndarray) -> str:
    def holds(ours: np.ndarray, theirs: np.ndarray) -> bool:
        pair = Output("", theirs, ours).as_numbers()
        return bool(pair and ours.size and np.allclose(*pair, rtol=1e-8, atol=0, equal_nan=True))

    if python.size == 1 and python.item() != python.item():
        return "Python gives None or a single NaN"
    if holds(python.T, r):
        return "Python's array is the transpose of R's"
    if r.ndim > 1 or python.ndim > 1:
        return ""
    if r.dtype == float and holds(python, r[~np.isnan(r)]):
        return "Python has R's values without those that are NA"
    if holds(python, r[:-1]):
        return "Python has R's values without the last"
    return "Python has R's values without the first" if holds(python, r[1:]) else ""


def _shapes(output: Output) -> list[tuple[int, ...] | None]:
    return [None if side is None else side.shape for side in (output.python, output.r)]


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def unequal_outputs(runs: Sequence[Trial]) -> list[str]:
    names = (name for run in runs for name in run.outputs if run.unequal(name))
    return list(dict.fromkeys(names))


def fixed_difference(runs: Sequence[Trial]) -> str | None:
    """An unequal output that is the same in every call, so that the draws cannot explain it."""
    for name in unequal_outputs(runs[:1]):
        outputs = [run.outputs.get(name) for run in runs]
        if runs[0].gaps[name] is not None and len({x and x.fingerprint for x in outputs}) == 1:
            return name
    return None


def pooled(runs: Sequence[Trial], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Python's and R's values of one output, from the calls in which their shapes agree."""
    pairs = [run.outputs[name].as_numbers() for run in runs if name in run.outputs]
    python, r = (np.concatenate([[], *(x[side].ravel() for x in pairs if x)]) for side in (0, 1))
    return python, r


def first_disagreement(runs: Sequence[Trial], name: str) -> tuple[str, str]:
    """Words for where and how often one output differs, and a pattern if its values show one."""
    runs = [run for run in runs if run.gaps.get(name) is not None]
    run = next((run for run in runs if run.unequal(name)), None)
    if run is None:
        return "", ""
    output, faults = run.outputs[name], run.faults(name)
    assert faults is not None and output.python is not None and output.r is not None
    first = np.unravel_index(faults.argmax(), faults.shape)
    python, r = output.python.item(first), output.r.item(first)
    if output.has_text:
        shown = f"Python gives {python!r}, R gives {'NA' if r is None else repr(r)}"
    else:
        shown = show_pair(python, r)
    places = [f"in call {run.index}"] if run.index else []
    if output.r.size > 1:
        places.append(f"at R's index [{', '.join(str(at + 1) for at in first)}]")
    unequal, compared = sum(run.unequal(name) for run in runs), pooled(runs, name)[1].size
    if compared == 1:
        text = f"For {quoted(name)}, {shown}."
    else:
        text = f"In {quoted(name)}, {unequal:,} of {compared:,} values differ. "
        text += f"The first, {' '.join(places)}: {shown}."
    if others := [other for other in unequal_outputs(runs) if other != name]:
        text += f" Also unequal: {listed(others)}."
    return text, _pattern_in_values(runs, run, name)


def _pattern_in_values(runs: Sequence[Trial], first: Trial, name: str) -> str:
    """A pattern must hold in all calls, but a rearrangement shows only within one."""
    pair = first.outputs[name].as_numbers()
    assert pair
    if first.outputs[name].has_text:
        return rearrangement(*map(abs, pair))
    faults = np.concatenate([x.ravel() for run in runs if (x := run.faults(name)) is not None])
    return rearrangement(*pair) or pattern_in(*pooled(runs, name), faults)


def unequal_numbers(runs: Sequence[Trial]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return Python's and R's arrays of the unequal outputs; none if any differ in shape."""
    unequal = (run.outputs[name] for run in runs for name in run.outputs if run.unequal(name))
    pairs = [output.as_numbers() for output in unequal]
    return list(filter(None, pairs)) if all(pairs) else []


def advice_on_tolerance(runs: Sequence[Trial]) -> str:
    pairs = unequal_numbers(runs)
    return tolerance_advice(pairs, runs[0].tolerance) if pairs else ""


def despite_right_pairing(trials: Trials, pairing: Pairing, runs: Sequence[Trial]) -> str | None:
    """An output that differs although the draws behind it are shown to be rightly paired.

    Nearly all values can agree while a site with little influence is wrongly paired, and coarse
    values agree by chance. So each call site gets fresh draws in turn. If it moves the output at
    all, that must spoil the agreement by far: in how many values differ, or in by how much.
    """
    runs = trials.with_draws(runs)
    sites = list(dict.fromkeys(site for run in runs for site in run.usage.sites))
    if not (_draw_alike(runs) and 0 < len(sites) <= 12):
        return None
    runs = [*[run for run in runs[40:] if not run.agrees][:5], *runs[:40]]
    suspects = {name: False for name in unequal_outputs(runs) if _nearly_agrees(runs, name)}
    for site in sites:
        if not suspects:
            break
        fresh = [trials.run(run.index, pairing, frozenset({site})) for run in runs]
        for name in list(suspects):
            (python, _), (other, _) = pooled(runs, name), pooled(fresh, name)
            if np.array_equal(python, other, equal_nan=True):
                continue
            before, after = extent(runs, name), extent(fresh, name)
            if after[0] >= max(5 * before[0], before[0] + 20) or after[1] > 1000 * before[1] > 0:
                suspects[name] = True
            else:
                del suspects[name]
    return next((name for name, shown in suspects.items() if shown), None)


def _draw_alike(runs: Sequence[Trial]) -> bool:
    """Whether both take the same draws, at least until a slip changes how many are needed.

    A right port may skip draws that R discards, or use those after a rejection in another order.
    """
    agreeing = [run for run in runs if run.agrees]
    usual = agreeing if len(agreeing) > len(runs) / 2 else runs
    steady = len({run.usage.requests for run in runs}) == 1
    alike = sum(run.whole and (steady or run.lockstep) for run in usual)
    return alike >= 0.9 * len(usual) and all(run.usage.all_recorded for run in runs)


def _nearly_agrees(runs: Sequence[Trial], name: str) -> bool:
    if any(run.gaps.get(name) is None for run in runs):
        return False
    unequal, typical_gap = extent(runs, name)
    return unequal <= pooled(runs, name)[1].size / 5 or typical_gap < 1e-3


def extent(runs: Sequence[Trial], name: str) -> tuple[int, float]:
    """How many values are unequal, and their median relative gap."""
    found = ((run.gaps.get(name), run.faults(name)) for run in runs)
    unequal = np.concatenate([[1.0] if gaps is None else gaps[faults] for gaps, faults in found])
    return unequal.size, float(np.median(unequal)) if unequal.size else 0.0


def move_together(runs: Sequence[Trial], name: str) -> bool:
    """Whether an unequal output follows R's from call to call, as on rightly paired draws."""
    runs = [run for run in runs if name in run.outputs]
    if not runs or any(run.gaps[name] is None for run in runs) or name not in unequal_outputs(runs):
        return False
    python, r = pooled(runs, name)
    # Changes from the call before, since means that vary along an output correlate on any draws.
    width = r.size // len(runs)
    with np.errstate(invalid="ignore"):
        changes = np.array([x[width:] - x[: x.size - width] for x in (python, r)])
    changes = changes[:, np.isfinite(changes).all(axis=0)][:, :20_000]
    if not changes.any():
        return True  # It does not depend on the draws.
    if not all(run.usage.all_recorded for run in runs):
        return False
    signs = np.sign(changes[0]) * np.sign(changes[1])
    return bool(np.count_nonzero(signs) >= 10 and abs(signs[signs != 0].mean()) > 0.55)
