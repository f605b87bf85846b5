"""What a verdict leaves out: values excused, outputs skipped, seeds replaced, branches not run."""

from collections.abc import Iterator, Sequence

from twinsim.checks.compare import TOLERANCE
from twinsim.checks.ports.judge.disagreements import listed
from twinsim.checks.ports.judge.tally import Tally
from twinsim.checks.ports.record.original import Branch
from twinsim.checks.ports.values.lining import Skip

_SKIPS = {
    Skip.AS_ASKED: "Not compared, as asked: {}.",
    Skip.CODE: "Not compared, being code: {}.",
    Skip.PROSE: "Not compared, being text for printing: {}.",
    Skip.ATTRIBUTE: "Not compared, being attributes of R's result: {}.",
    Skip.OBJECT_FIELD: "Not compared, being fields of Python's object alone: {}.",
    Skip.R_LABELS: "Not compared, being labels that only R gives: {}.",
    Skip.PYTHON_LABELS: "Not compared, being labels that only Python gives: {}.",
    Skip.ORDER: "The terms in {} come in another order, and were paired by name.",
    Skip.KEY_ORDER: (
        "The keys of {} are not in R's order, and were paired by name. If the order counts, "
        "return a Series."
    ),
    Skip.SET: "Compared in any order, being a set in Python: {}.",
    Skip.SIGN: "Compared up to sign, as asked: {}.",
}


def remarks(tally: Tally, tolerance: float) -> Iterator[str]:
    if tolerance != TOLERANCE:
        yield f"The tolerance is {tolerance:g}."
    if tally.excused:
        count = (
            "1 unequal value was"
            if tally.excused == 1
            else f"{tally.excused:,} unequal values were"
        )
        yield f"{count} excused as {'near zero or ' * (tolerance > TOLERANCE)}rounding noise."
    for reason, sentence in _SKIPS.items():
        if names := [name for why, name in tally.skipped if why is reason]:
            yield sentence.format(listed(names))
    sides = [
        x for x, seeded in (("R", tally.seeded_in_r), ("Python", tally.seeded_in_python)) if seeded
    ]
    if sides:
        yield (
            f"The seed set in {' and in '.join(sides)} was replaced by one that varies from call "
            "to call."
        )
    if tally.changed:
        yield (
            f"The port changes its argument {listed(list(tally.changed))} in place, which R never "
            "does; each call got a copy."
        )


def unreached(branches: Sequence[Branch], reached: set[int]) -> tuple[Branch, ...]:
    """The outermost ones: those that lie within code that ran."""
    numbered = enumerate(branches, 1)
    found = (x for at, x in numbered if at not in reached and x.within in reached)
    return tuple(sorted(dict.fromkeys(found), key=lambda branch: (branch.file, branch.line)))
