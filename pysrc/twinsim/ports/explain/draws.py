"""How the port's samplers differ from R's. That is a fact, but need not be a fault."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from twinsim.ports.original.draws import DrawLog, Draws
from twinsim.ports.pair.pairing import CallSite


def _first(parameter: Any) -> float:
    return float(np.ravel(parameter)[0]) if np.size(parameter) else np.nan


def difference_in_draws(recorded: DrawLog, sites: Sequence[CallSite]) -> str:
    """Return a phrase for the first difference between the two sides' draws, or ""."""
    if found := next(filter(None, (_other_scale(recorded, site) for site in sites)), ""):
        return found
    unserved = (site for site in sites if site.asked and not site.found)
    if found := next(filter(None, (_other_law(recorded, site) for site in unserved)), ""):
        return found
    asked = sum(site.asked for site in sites)
    if 0 < asked == sum(site.found for site in sites) < 0.75 * recorded.size:
        return f"Python makes {asked:,} draws and R {recorded.size:,}"
    return ""


def _other_scale(recorded: DrawLog, site: CallSite) -> str:
    """Only a scale that is the reciprocal, square or root of R's is worth a mention."""
    ours = _first(site.law.scale)
    theirs = [_first(draws.law.scale) for draws in recorded.family(site.law.family)]
    if site.method == "chisquare" or np.isclose(ours, [1, *theirs]).any():
        return ""
    for scale in (scale for scale in theirs if scale > 0):
        for power, relation in (-1, "reciprocal"), (2, "square"), (0.5, "square root"):
            if np.isclose(ours, scale**power, atol=0):
                return f"Python's {site.method} has scale {ours:.6g}, the {relation} of R's"
    return ""


def _other_law(recorded: DrawLog, site: CallSite) -> str:
    family, drawn = site.law.family, {each.law.family for each in recorded.draws}
    if family == "index" and "arrangement" in drawn and "index" not in drawn:
        return "R samples without replacement and Python with it"
    if family == "arrangement" and "index" in drawn and "arrangement" not in drawn:
        return "R samples with replacement and Python without"
    draws = recorded.family(family)
    # With other counts too, it is more likely a shortcut: one gamma for a sum of exponentials.
    if not (site.law.shapes and any(site.asked in (x.values.size, *x.sizes[:9]) for x in draws)):
        return ""
    ours, theirs = (list(map(_first, x.law.shapes)) for x in (site, draws[0]))
    if family in ("index", "arrangement") and ours[0] != theirs[0]:
        return (
            f"Python's {site.method} draws among {ours[0]:.0f} values and R's sample among "
            f"{theirs[0]:.0f}"
        )
    if family in ("index", "arrangement", "multinomial"):
        return f"Python's {site.method} and R's sampler have different sizes or weights"
    return "" if np.allclose(ours, theirs) else _laws(site, draws[0])


def _laws(site: CallSite, theirs: Draws) -> str:
    python, r = (list(map(_first, x.law.shapes)) for x in (site, theirs))
    if site.method == "chisquare" and theirs.sampler == "rchisq":
        return (
            f"Python's chisquare has {2 * python[0]:.6g} degrees of freedom, "
            f"and R's rchisq has {2 * r[0]:.6g}"
        )
    laws = [f"{site.law.family}({', '.join(f'{x:.6g}' for x in side)})" for side in (python, r)]
    return f"Python's {site.method} draws from {laws[0]}, and R's {theirs.r_name} from {laws[1]}"
