"""Checks `fits.lmer` and `fits.glmer` against lmerTest and lme4 on random designs.

    python validation/fits_mixed.py [--count 8] [--seed 1] [--default-control] [--keep DIR] [NAME]

It takes about 3 minutes on one core. Each model is fitted to `count` data sets of each kind:
balanced, unbalanced, with missing rows, with a variance of 0, and with a correlation of 1.
tests/fits/test_mixed.py has the models, the designs and the rule for what is left out.

A row counts the verdicts, of which those in capitals are faults. Then come the median and the
largest gap of each result. `--keep` saves R's answers in a folder, and uses them the next time.
"""

import argparse
import pickle
import runpy
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

TESTS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests/fits/test_mixed.py"))


def check(session: RSession, name: str, arguments: argparse.Namespace) -> bool:
    call, is_strict = TESTS["MODELS"][name], not arguments.default_control
    found: list[tuple[str, dict[str, float]]] = []
    for number, kind in enumerate(TESTS["KINDS"]):
        data = TESTS["random_design"](kind, arguments.count, [arguments.seed, number])
        file = f"{name} {kind} {arguments.count} {arguments.seed} {is_strict}.pickle"
        answers = kept_answers(
            arguments.keep and arguments.keep / file, session, *call, data, is_strict
        )
        found += TESTS["compared"](*call, data, answers)
    verdicts = Counter(verdict for verdict, _ in found)
    gaps = pd.DataFrame([gaps for verdict, gaps in found if verdict == "compared"])
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    sizes = "; ".join(f"{key} {gaps[key].median():.0e}, {gaps[key].max():.0e}" for key in gaps)
    print(f"| {name} | {counts} | {sizes} |", flush=True)
    is_close = np.all(gaps <= TESTS["TOLERANCES"][call[0]]) or not is_strict
    return bool(is_close) and not any(map(str.isupper, verdicts))


def kept_answers(file: Path | None, *question: Any) -> Any:
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    answers = TESTS["ask_r"](*question)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(answers))
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="*", default=list(TESTS["MODELS"]))
    parser.add_argument("--count", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--default-control", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    print("| model | verdicts | median and largest gaps |\n| --- | --- | --- |")
    with RSession(RSpec(TESTS["PACKAGES"])) as session:
        session.load(TESTS["SCRIPT"])
        passed = [check(session, name, arguments) for name in arguments.name]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
