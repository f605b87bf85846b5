"""A search's solution and interval as the user sees them, with a note on whatever is amiss."""

import math
from typing import NamedTuple

import numpy as np

from twinsim.config.solving import Solve
from twinsim.measures import join_notes
from twinsim.solving.crossing import Crossing
from twinsim.solving.curve import Curve

_NOTABLE_TEETH = 0.5  # standard errors of the crossing


class Answer(NamedTuple):
    """A solution with its 95% interval. What is not known is NaN."""

    solution: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    note: str = ""


class SearchResult(NamedTuple):
    """What a search has found."""

    whole: Curve  # all of its evaluations
    stretch: Curve  # the first monotone part of those that crosses the goal, or else all
    crossing: Crossing  # in that stretch
    later_stretches: list[Curve]  # which cross the goal too

    def places_of_ends(self, curve: Curve) -> np.ndarray:
        return self.crossing.axis.to_place(curve.x[[0, -1]])


def too_few_values(solve: Solve) -> Answer:
    lacking = f"`{solve.measure}` with a standard error"
    return Answer(note=f"no solution: too few values of {solve.name} gave {lacking}")


def answer_from(found: SearchResult, solve: Solve) -> Answer:
    crossing = found.crossing
    first, last = found.places_of_ends(found.stretch)
    is_known = crossing.is_sloped or crossing.has_bound
    if found.stretch.is_out_of_reach(solve.goal) or (is_known and not first <= crossing.at <= last):
        return Answer(note=_note_out_of_range(found, solve))
    if not is_known and found.whole.turns:
        return Answer(note="no solution: the curve is not monotone. Narrow `between`")
    if not is_known:
        advice = "Raise `reps`, or widen `between`"
        return Answer(note=f"no solution: the curve is too flat to tell. {advice}")

    places = np.array([crossing.at, crossing.lower, crossing.upper])
    solution, lower, upper = crossing.axis.to_value(places).tolist()
    # This undoes the rounding on the way back from the axis, where a limit is a value tried.
    lower, upper = float(f"{lower:.14g}"), float(f"{upper:.14g}")
    if solve.step or not solve.smooth:
        # The interval then also holds the first possible value that is past the crossing.
        upper = float(solve.above(upper))
    note = _note_on_shape(found, solve.name)
    if crossing.lower < first or crossing.upper > last:
        advice = "Widen `between`, or raise `reps`"
        note = join_notes(note, f"the interval runs past the values tried. {advice}")
    return Answer(
        float(solve.above(solution)) if solve.step else solution,
        lower if crossing.lower >= first else math.nan,
        upper if crossing.upper <= last else math.nan,
        note,
    )


def _note_on_shape(found: SearchResult, name: str) -> str:
    shape = found.crossing.shape
    turns = found.whole.turns
    if found.later_stretches:
        other = found.later_stretches[0]
        return (
            f"the curve is not monotone: this is the first crossing seen, and another is "
            f"between {name} = {other.x[0]:g} and {other.x[-1]:g}"
        )
    if shape == "stairs" and not turns:
        return "the curve is not smooth: it is flat in places, and jumps across the goal"
    if shape != "smooth":
        fault = "not monotone" if turns else "not smooth"
        return f"the curve is {fault}: its scatter widens the interval"
    if found.crossing.tooth_size > _NOTABLE_TEETH:
        return f"the curve is not smooth: it has saw teeth, so a larger {name} can do worse"
    return "the curve is not monotone, but only this crossing was seen" if turns else ""


def _note_out_of_range(found: SearchResult, solve: Solve) -> str:
    curve, crossing = found.whole, found.crossing
    first, last = found.places_of_ends(curve)
    if curve.turns:
        closest = curve.closest_to(solve.goal)
    elif crossing.is_sloped and not first <= crossing.at <= last:
        closest = 0 if crossing.at < first else -1
    else:
        closest = 0 if curve.past(solve.goal)[0] > 0 else -1
    is_sure = curve.is_out_of_reach(solve.goal) or crossing.upper < first or crossing.lower > last
    finding = "the goal is out of range" if is_sure else "the goal may be just out of range"
    if curve.turns:
        finding += ", and the curve is not monotone"
    return (
        f"{finding}: `{solve.measure}` comes closest at `{solve.name}` = {curve.x[closest]:g}, "
        f"with {curve.y[closest]:.3g} (standard error {curve.mcse[closest]:.2g}). "
        "Change `between` or the goal"
    )
