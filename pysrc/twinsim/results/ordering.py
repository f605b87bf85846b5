"""The order of targets and outputs in the tables, which is that of the study's own code."""

from collections.abc import Iterable

from twinsim.engine import Totals, Variant
from twinsim.engine.functions import names_in


def in_returned_order(names: Iterable[str], totals: Totals, variant: Variant) -> list[str]:
    """Sort targets or outputs as the method returns them. Any other names come last."""
    names = list(names)
    if len(names) < 2:
        return names
    returned = dict.fromkeys(names_in(totals.methods[variant.label].layout))
    positions = {name: position for position, name in enumerate(returned)}
    return sorted(names, key=lambda name: positions.get(name, len(positions)))
