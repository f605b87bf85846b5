"""What a verdict leaves out: values excused, outputs skipped, seeds replaced, branches not run."""

from collections.abc import Iterator, Sequence

from twinsim.compare.equality import TOLERANCE
from twinsim.ports.judge.disagreements import listed
from twinsim.ports.judge.tally import Tally
from twinsim.ports.original.interface import Branch
from twinsim.ports.values.lining import Skip


def remarks(tally: Tally, tolerance: float) -> Iterator[str]:
    if tolerance != TOLERANCE:
        yield f"The tolerance is {tolerance:g}."
    if tally.excused:
        count = f"{tally.excused:,} unequal {'value was' if tally.excused == 1 else 'values were'}"
        why = "near zero or rounding noise" if tolerance > TOLERANCE else "rounding noise"
        yield f"{count} excused as {why}."
    for reason in Skip:
        if names := [name for why, name in tally.skipped if why is reason]:
            is_one_sided = reason in (Skip.R_ALONE, Skip.PYTHON_ALONE)
            yield reason.value.format(listed(names, 40 if is_one_sided else 5))
    seeded = {"R": tally.seeded_in_r, "Python": tally.seeded_in_python}
    if sides := [side for side, has_seed in seeded.items() if has_seed]:
        yield (
            f"The seed set in {' and in '.join(sides)} was replaced by one that varies from call "
            "to call."
        )
    if tally.changed:
        yield (
            f"The port changes its argument {listed(list(tally.changed))} in place, which R never "
            "does; each call got a copy."
        )


def is_on_noise(remark: str) -> bool:
    return " excused as " in remark


def unreached(branches: Sequence[Branch], reached: set[int]) -> tuple[Branch, ...]:
    """The outermost ones: those that lie within code that ran."""
    numbered = enumerate(branches, 1)
    found = (x for at, x in numbered if at not in reached and x.within in reached)
    return tuple(sorted(dict.fromkeys(found), key=lambda branch: (branch.file, branch.line)))
