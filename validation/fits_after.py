"""Checks what follows a fit against R: predictions, residuals, likelihoods, contrasts and `anova`.

    python validation/fits_after.py [--count 6] [--seed 1] [NAME ...]

It takes about 2 minutes on one core. Each model is fitted to `count` data sets of each kind. For a
mixed model those are the kinds of fits_mixed.py, and for the others small, tied, unbalanced, badly
scaled, shifted and incomplete data. tests/fits/test_after.py has the models, the questions that are
put to both sides, and the rule for what is left out.

A row counts the data sets, and gives the largest gap with the question that had it.
"""

import argparse
import runpy
import sys
from pathlib import Path

import pandas as pd

from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # The tests import from each other.
TESTS = runpy.run_path(str(ROOT / "tests/fits/test_after.py"))


def check(session: RSession, name: str, count: int, seed: int) -> bool:
    case, found = TESTS["CASES"][name], []
    for number, kind in enumerate(TESTS["kinds_of"](case)):
        old, new = TESTS["old_and_new"](case, kind, count, 10 * seed + number)
        found += TESTS["compared"](session, case, old, new)
    gaps = pd.DataFrame([each for each in found if each is not None])
    beyond = (~(gaps <= TESTS["TOLERANCES"][case.model]).all(axis=1)).sum()
    largest = f"{gaps.max().max():.0e}, `{gaps.max().idxmax()}`"
    print(f"| {name} | {len(gaps)} | {len(found) - len(gaps)} | {beyond} | {largest} |", flush=True)
    return not beyond


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="*", default=list(TESTS["CASES"]))
    parser.add_argument("--count", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| model | compared | left out | beyond the tolerance | largest gap |")
    print("| --- " * 5 + "|")
    with RSession(RSpec(TESTS["test_mixed"].PACKAGES)) as session:
        session.load(TESTS["SCRIPT"])
        passed = [check(session, name, arguments.count, arguments.seed) for name in arguments.name]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
