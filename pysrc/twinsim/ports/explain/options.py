"""The option that a disagreement calls for, if any does.

None of these hides a value that is unequal: nothing is ever left out for that reason, and a
tolerance is widened only as far as two right fits can differ.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from twinsim.compare.equality import passing_tolerance, unequal_pairs
from twinsim.errors import TwinsimError
from twinsim.ports.judge import disagreements
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.values import objects, shapes
from twinsim.ports.values.labels import folded
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import WHOLE_RESULT, Output, Selection
from twinsim.ports.values.symmetries import in_order_of_appearance, with_usual_signs
from twinsim.ports.values.trees import Group, Leaf, Opaque, Tree

ARBITRARY_SIGNS = {"eigen", "svd", "La.svd", "prcomp", "princomp", "qr", "cmdscale"}
ARBITRARY_SIGNS |= {"factanal", "cancor"}
_CLUSTERING = re.compile(r"(?i)clust|kmeans|cutree|^pam$|dbscan|member|component|partition|^labels")
_ROUGHLY = 1e-4  # Values that agree so far are taken for one output under two names.

Options = dict[str, Any]


def called_for(trials: Trials, pairing: Pairing | None, runs: Sequence[Trial]) -> Options:
    """Return the next option to try, as a field of a request with its value."""
    mismatches = disagreements.fixed_mismatches(runs)
    if mismatches and (name := _field_equal_to_all(trials, pairing, runs[0])):
        return {"only": (name,)}
    if any(x.mismatch or x.r is None or x.python is None for x in mismatches):
        return _for_fields(trials, pairing, runs[0])
    unequal = [x for name, x in runs[0].outputs.items() if runs[0].unequal(name)]
    words = trials.original.profile.words
    if words & ARBITRARY_SIGNS and (names := _of_other_signs(unequal)):
        return {"up_to_sign": names}
    if any(map(_CLUSTERING.search, [*words, *runs[0].outputs])) and (names := _relabelled(unequal)):
        return {"up_to_labels": names}
    pairs = disagreements.unequal_numbers(runs)
    tolerance = passing_tolerance(pairs) if pairs else None
    return {"tolerance": tolerance} if tolerance and tolerance > trials.tolerance else {}


def _field_equal_to_all(trials: Trials, pairing: Pairing | None, run: Trial) -> str:
    """Return the field of R's that equals the port's whole result, as `acf` in R's acf()."""
    python = trials.port_value(run.index, pairing)
    if not isinstance(python, Leaf) or python.names:
        return ""
    fields = _fields(trials.original.run(run.index, "sites").value)
    return next((name for name, x in fields.items() if _is_telling(x) and _agree(x, python)), "")


def _for_fields(trials: Trials, pairing: Pairing | None, run: Trial) -> Options:
    r = trials.original.run(run.index, "sites").value
    python = trials.port_value(run.index, pairing)
    theirs, ours = _fields(r), _fields(python)
    outputs = run.outputs.values()
    if any(x.mismatch and not x.name for x in outputs):
        return _for_unnamed(theirs, _unnamed(python), isinstance(r, Group) and r.is_test)
    lacking = {x.name: theirs[x.name] for x in outputs if x.python is None and x.name in theirs}
    further = [x.name for x in outputs if x.r is None] + [name for _, name in run.skipped]
    spare = {name: ours[name] for name in further if name in ours and name not in theirs}
    if renamed := _renamings(lacking, spare):
        return {"rename": renamed}
    has_shared = any(x.r is not None and x.python is not None and not x.is_label for x in outputs)
    return {"shared": True} if has_shared else {}


def _fields(part: Tree) -> dict[str, Tree]:
    if isinstance(part, Opaque):
        return objects.readable_fields(part.value)
    group = shapes.split(part, -1) if isinstance(part, Leaf) and part.names else part
    return dict(zip(group.names, group.items, strict=False)) if isinstance(group, Group) else {}


def _unnamed(part: Tree) -> list[Tree]:
    if isinstance(part, Leaf) and not part.names and part.values.ndim == 1:
        return shapes.split(part, -1).items
    return part.items if isinstance(part, Group) and not part.names else []


def _for_unnamed(fields: dict[str, Tree], values: list[Tree], is_test: bool) -> Options:
    """Find the field of R's that each unnamed value of the port's is equal to."""
    places: dict[str, int] = {}
    for at, value in enumerate(values):
        equal = (x for x, field in fields.items() if x not in places and _agree(field, value))
        if name := next(equal, None):
            places[name] = at
    is_complete = 0 < len(places) == len(values)
    if is_complete and list(places) == [name for name in fields if name in places]:
        return {"only": tuple(places)}
    # To compare just the values that happen to agree would pass any port.
    if is_complete or (is_test and {"statistic", "p.value"} <= places.keys()):
        return {"rename": {name: str(at) for name, at in places.items()}, "shared": True}
    return {}


def _renamings(lacking: dict[str, Tree], spare: dict[str, Tree]) -> dict[str, str]:
    """Pair fields that have equal values, and then those with like names, equal or not."""
    found: dict[str, str] = {}
    for by_value in (True, False):
        for name, field in lacking.items():
            for other, value in spare.items():
                if name in found or other in found.values():
                    continue
                is_alike = _are_alike(name, other) and _lined_up(field, value)
                if (
                    (_agree(field, value) and (is_alike or _is_telling(field)))
                    if by_value
                    else is_alike
                ):
                    found[name] = other
    return found


def _are_alike(one: str, other: str) -> bool:
    short, long = sorted((folded(one), folded(other)), key=len)
    is_part = long.startswith(short) or (len(short) > 3 and long.endswith(short))
    return is_part or SequenceMatcher(None, short, long).ratio() >= 0.8


def _is_telling(field: Tree) -> bool:
    """A lone 0 or 1 equals many another field by chance."""
    return not (
        isinstance(field, Leaf) and field.values.size == 1 and field.values.item() in (0, 1)
    )


def _lined_up(r: Tree, python: Tree) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the two as pairs of arrays; none unless all their parts have one shape."""
    try:
        outputs = Lineup(r, python, Selection()).outputs.values()
    except TwinsimError:
        return []
    pairs = [x.as_numbers() for x in outputs if not x.is_label]
    return list(filter(None, pairs)) if all(pairs) else []


def _agree(r: Tree, python: Tree) -> bool:
    pairs = _lined_up(r, python)
    return any(np.isfinite(x).any() for x, _ in pairs) and all(map(_are_close, pairs))


def _are_close(pair: tuple[np.ndarray, np.ndarray] | None) -> bool:
    if not pair:
        return False
    is_noise = abs(pair[0] - pair[1]) <= 1e-12 * np.nanmax(abs(pair[1]), initial=0)
    return not (unequal_pairs(*pair, _ROUGHLY) & ~is_noise).any()


def _top_name(output: Output) -> str:
    return re.split(r"\$|\[\[", output.name)[0] or WHOLE_RESULT


def _of_other_signs(unequal: list[Output]) -> tuple[str, ...]:
    turned = with_usual_signs([x for x in unequal if not x.has_text and x.as_numbers()])
    return tuple(dict.fromkeys(_top_name(x) for x in turned if _are_close(x.as_numbers())))


def _relabelled(unequal: list[Output]) -> tuple[str, ...]:
    """Return an output that holds R's groups under other labels, and those with a row for each."""
    for output in unequal:
        if output.r is None or output.r.ndim > 1 or 2 * len(set(output.r.tolist())) > output.r.size:
            continue
        others = [
            x for x in unequal if x is not output and x.r is not None and len(x.r) < output.r.size
        ]
        first, *rest = in_order_of_appearance([output, *others])
        if _are_close(first.as_numbers()):
            return tuple({_top_name(x): 0 for x in [first, *rest] if _are_close(x.as_numbers())})
    return ()
