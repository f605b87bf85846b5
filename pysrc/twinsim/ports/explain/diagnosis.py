"""Causes of a difference that show in the draws, not in the values alone."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from twinsim.ports.judge.features import Feature
from twinsim.ports.judge.statistics import Sample
from twinsim.ports.pair.piles import CallSite
from twinsim.ports.record.tape import Draws, Tape

_VARIANCE = "a variance taken for an sd, or the reverse (both languages' samplers take the sd)"
_RATE = (
    "a rate taken for a scale (R's rexp and rgamma take the rate; NumPy and SciPy take 1 / rate)"
)
GEOMETRIC = (
    "an offset of 1 in each geometric draw (R's rgeom counts failures from 0, "
    "NumPy's geometric counts trials from 1)"
)


def _first(parameter: Any) -> float:
    return float(np.ravel(parameter)[0]) if np.size(parameter) else np.nan


def _values(draws: Sequence[Draws], part: str) -> list[float]:
    """A few of the values that R gave to one parameter, in order."""
    found = (np.ravel(getattr(each.law, part))[:20_000].tolist() for each in draws)
    return list(dict.fromkeys(itertools.chain(*found)))[:50]


def _near(a: float, b: float, within: float = 1e-8) -> bool:
    return abs(a - b) <= within * abs(b)


def from_parameters(tape: Tape, sites: Sequence[CallSite]) -> str:
    """A slip that shows in the parameters that the two languages gave their samplers."""
    for site in sites:
        family, scale = site.law.family, _first(site.law.scale)
        draws = tape.family(family)
        scales = [x for x in _values(draws, "scale") if x > 0]
        if any(_near(scale, x) for x in (1, *scales)) or site.method == "chisquare":
            continue
        for x in scales:
            both = f"Python's {site.method} has scale {scale:.6g} where R's has {x:.6g}"
            if _near(scale * x, 1):
                return f"reciprocal parameters: {both}; {_RATE}"
            if _near(scale, x**2) or _near(scale**2, x):
                return f"{both}: {_VARIANCE}"
    return ""


def from_relation(tape: Tape, sites: Sequence[CallSite], python: Any, r: Any) -> str:
    """A slip that explains why Python's values are a straight line in R's."""
    known = np.isfinite(python) & np.isfinite(r)
    python, r = python[known], r[known]
    if np.unique(r).size < 3:
        return ""
    slope, offset = np.polynomial.polynomial.polyfit(r - r.mean(), python, 1)[::-1]
    if not np.allclose(offset + slope * (r - r.mean()), python, 0, 1e-8 * np.ptp(python)):
        return ""
    offset -= slope * r.mean()
    if _near(slope, 1):
        geometric = any(site.law.family == "geometric" and site.found for site in sites)
        return f"Python = R {offset:+.6g}: {GEOMETRIC}" if geometric else ""
    line = f"Python's values spread {abs(slope):.6g} times as far as R's"
    slip = _from_stretch(tape, sites, abs(slope), exact=True)
    return f"{line}: {slip}" if slip else ""


def from_spread(tape: Tape, sites: Sequence[CallSite], sample: Sample, name: str) -> str:
    """A slip that fits the ratio of an output's spreads, where the draws do not pair."""
    python, r = sample.values(Feature("sd", name))
    if np.isnan(r).all():
        python, r = sample.values(Feature("value", name)).std(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        return _from_stretch(tape, sites, float(np.median(python) / np.median(r)), exact=False)


def _from_stretch(tape: Tape, sites: Sequence[CallSite], stretch: float, exact: bool) -> str:
    """A slip in one of R's scales that would stretch an output, or its square, by this much."""
    within = 1e-7 if exact else 0.1
    for family, powers, slip in (
        ("gamma", (2, -2, 4, -4) if exact else (-2,), _RATE),
        ("normal", (1, -0.5, 2, -1) if exact else (1, -0.5), _VARIANCE),
    ):
        draws = [each for each in tape.family(family) if each.sampler != "rchisq"]
        # A sampler that was given R's scale, or that the port does not use, cannot be at fault.
        ours = [_first(site.law.scale) for site in sites if site.law.family == family]
        scales = [x for x in _values(draws, "scale") if not any(_near(y, x) for y in ours)]
        for scale, power in itertools.product(scales if ours else (), powers):
            shows = scale > 0 and not _near(scale**power, 1, 2 * within)
            if shows and _near(stretch, scale**power, within):
                return slip
    return ""


def from_laws(tape: Tape, sites: Sequence[CallSite]) -> str:
    """How the laws that Python drew from differ from R's. That alone is no fault."""
    drawn = {each.law.family for each in tape.draws}
    for site in (site for site in sites if site.asked and not site.found):
        family = site.law.family
        if family == "index" and "arrangement" in drawn and "index" not in drawn:
            return (
                "R samples without replacement and Python with it "
                "(replace is FALSE by default in R's sample, and True in NumPy's choice)"
            )
        if family == "arrangement" and "index" in drawn and "arrangement" not in drawn:
            return "R samples with replacement and Python without"
        draws = tape.family(family)
        # With other counts too, it is more likely a shortcut: one gamma for a sum of exponentials.
        if site.law.shapes and any(site.asked in (x.values.size, *x.sizes[:9]) for x in draws):
            ours, theirs = (list(map(_first, x.law.shapes)) for x in (site, draws[0]))
            if family in ("index", "arrangement") and ours[0] != theirs[0]:
                one_short = site.method == "integers" and ours[0] == theirs[0] - 1
                return (
                    f"Python's {site.method} draws among {ours[0]:.0f} values and R's sample among "
                    f"{theirs[0]:.0f}{' (NumPy leaves out the upper end)' * one_short}"
                )
            if family in ("index", "arrangement", "multinomial"):
                return f"Python's {site.method} and R's sampler have different sizes or weights"
            if not np.allclose(ours, theirs):
                return _laws(site, draws[0])
    asked = sum(site.asked for site in sites)
    if 0 < asked == sum(site.found for site in sites) < 0.75 * tape.size:
        return f"Python makes {asked:,} draws and R {tape.size:,}, so Python may reuse some"
    return ""


def _laws(site: CallSite, theirs: Draws) -> str:
    python, r = (list(map(_first, x.law.shapes)) for x in (site, theirs))
    if site.method == "chisquare" and theirs.sampler == "rchisq":
        return (
            f"Python's chisquare has {2 * python[0]:.6g} degrees of freedom, "
            f"and R's rchisq has {2 * r[0]:.6g}"
        )
    laws = [f"{site.law.family}({', '.join(f'{x:.6g}' for x in side)})" for side in (python, r)]
    return f"Python's {site.method} draws from {laws[0]}, and R's {theirs.r_name} from {laws[1]}"
